// Whether a file's text is still that which a profile's frames point into.
#pragma once
#include "model/dict.h"
#include "sourcecode/outline.h"

// The first sign that it is not, in words, or NULL. Caller frees. is_namesake says whether the
// file defines none of the frames' (uint32_t) functions, and so may only have the same name.
char *source_misfit(const Outline *outline, const Dict *dict, const GArray *frames,
		    bool *is_namesake);
