// CRuby. Its frames live on the heap, where bpf/runtimes/ruby.h walks them; each is of a method in
// C or of an "iseq", the instructions of a method, a block or a file. These are its operations; see
// runtime.h.
#pragma once
#include "runtime/runtime.h"

bool ruby_detect(const Image *image, struct interpreter *found);
bool ruby_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed);
const Rule *ruby_rule(RuleQuery *query, uint64_t pc, uint64_t sp);

// Ruby exports none of the variables that are needed, so they are found in the code of functions
// that it does export. Sets the root, the loop and their part of the layout.
bool ruby_find_variables(const Image *image, struct interpreter *found);

// The file of a method that is written in C.
#define RUBY_C_FILE "<ruby>"

extern const LanguageTraits ruby_traits;
extern const RuntimeNotes ruby_notes;
