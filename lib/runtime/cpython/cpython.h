// CPython, in a program or a library of any name. Its frames live on the heap, where
// bpf/runtimes/cpython.h walks them; each points to a code object, which has its name, its file and
// a table of lines. These are its operations; see runtime.h.
#pragma once
#include "runtime/runtime.h"

// detect.c
bool cpython_matches(const struct map_record *map);
bool cpython_detect(const Image *image, uint64_t code_offset, struct interpreter *found);

// code_object.c
void cpython_fetch(const void *request, int fd, GByteArray *fetched);
void cpython_decode(const void *request, Bytes fetched, GByteArray *decoded);

// rule.c
const Rule *cpython_rule(RuleQuery *query, uint64_t pc, uint64_t sp);

extern const LanguageTraits python_traits;
extern const RuntimeNotes cpython_notes;
