// Reads Ruby's strings, names and classes from a subject. Each returns NULL on failure, and the
// caller frees the text.
#pragma once
#include "runtime/runtime.h"

char *ruby_read_string(const Subject *subject, uint64_t string);
// A string, or an array that has the path as it was given and then the real one.
char *ruby_read_path(const Subject *subject, uint64_t path);
// What Ruby calls an ID.
char *ruby_read_name(const Subject *subject, uint64_t number);
// What stands before the names of a class's methods: "Cart#", or "Cart." for its own.
char *ruby_read_class_prefix(const Subject *subject, uint64_t class);
