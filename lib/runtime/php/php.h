// PHP without threads, as a command, in FPM or in Apache. Its frames live on the heap, where
// bpf/runtimes/php.h walks them. These are its operations; see runtime.h.
#pragma once
#include "runtime/runtime.h"

bool php_detect(const Image *image, struct interpreter *found);
bool php_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed);
const Rule *php_rule(RuleQuery *query, uint64_t pc, uint64_t sp);

// The file of a function that is written in C.
#define PHP_INTERNAL_FILE "<php>"

extern const LanguageTraits php_traits;
extern const RuntimeNotes php_notes;
