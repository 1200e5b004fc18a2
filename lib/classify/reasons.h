// Why a wait counts as a delay, as idle or as unclear, in plain words.
#pragma once
#include "model/profile.h"

// Reads well after "because". Only for a sample that idle_mark() has seen.
const char *reason_text(const Sample *sample);
