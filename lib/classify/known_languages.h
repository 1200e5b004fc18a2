// The table of languages: C, C++ and Rust, which need no runtime, and those of every Runtime.
#pragma once
#include "runtime/language_traits.h"

// NULL-terminated.
const LanguageTraits *const *known_languages(void);

#define each_language(traits)                                                       \
	for (const LanguageTraits *const *traits##_at = known_languages(), *traits; \
	     (traits = *traits##_at); traits##_at++)
