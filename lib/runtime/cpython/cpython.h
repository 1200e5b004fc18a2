// CPython, in a program or a library of any name. Its frames live on the heap, where
// bpf/runtimes/cpython.h walks them; each points to a code object, which has its name, its file and
// a table of lines. These are its operations; see runtime.h.
#pragma once
#include "runtime/runtime.h"

// detect.c
bool cpython_detect(const Image *image, struct interpreter *found);

// code_object.c
bool cpython_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed);

// rule.c
const Rule *cpython_rule(RuleQuery *query, uint64_t pc, uint64_t sp);

extern const LanguageTraits python_traits;
extern const RuntimeNotes cpython_notes;
