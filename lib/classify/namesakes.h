// Tells apart functions that have one name: `handle` in two scripts, two static functions of one
// program, or two closures of one file. Another version of a function stays the same function.
// The answers are kept in the dictionary, so only one thread may ask about it at a time. They can
// change when it gains frames.
#pragma once
#include "model/dict.h"

// Whether another function of its module has its name.
bool frame_has_namesake(const Dict *dict, uint32_t frame);
// The frame of its function that is nearest to the function's start. 0 if its source is unknown.
uint32_t frame_definition(const Dict *dict, uint32_t frame);

// Equal for frames with one name, unless they are namesakes.
uint32_t function_number(const Dict *dict, uint32_t frame);
// Equal for frames of one function, whatever their lines.
uint64_t function_key(const Dict *dict, uint32_t frame);

// Whether it is a script's function without a name of its own, whose first line is known.
bool frame_is_closure(const Dict *dict, uint32_t frame);
// For a namesake its file, or FILE:LINE for a closure. Otherwise NULL. Caller frees.
char *frame_defined_in(const Dict *dict, uint32_t frame);
// With its name, says which function it is: that, or else its module's path. Caller frees.
char *frame_home(const Dict *dict, uint32_t frame);

// Some runtimes name a closure by its place, as in "(anonymous a.js:12)". That name without the
// line, or NULL for any other. Caller frees.
char *frame_name_without_line(const Dict *dict, uint32_t frame);

// Its parts, with "*" for each folder that is named for a release or a build. Caller frees.
char **path_without_versions(const char *path);
