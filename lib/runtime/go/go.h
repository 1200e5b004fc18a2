// What the files of Go's runtime give to its table.
#pragma once
#include "runtime/language_traits.h"

extern const LanguageTraits go_traits;
