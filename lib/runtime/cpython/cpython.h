// CPython, in a program or a library of any name. Its frames live on the heap, where
// bpf/runtimes/cpython.h walks them; each points to a code object, which has its name, its file and
// a table of lines. These are its operations; see runtime.h.
#pragma once
#include "runtime/runtime.h"

struct python_layout;

// detect.c
bool cpython_detect(const Image *image, struct interpreter *found);

// code_object.c
bool cpython_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed);
// NULL on failure. Caller frees.
char *cpython_read_text(const struct python_layout *layout, uint64_t address);

// asyncio.c
void *cpython_open(const struct interpreter *interpreter);
void cpython_close(void *state);
bool cpython_list_tasks(Subject *subject, GArray *handles);
TaskGlance cpython_glance_at_task(Subject *subject, uint64_t handle);
bool cpython_read_task(Subject *subject, struct parked_task *task, GArray *frames);

// rule.c
const Rule *cpython_rule(RuleQuery *query, uint64_t pc, uint64_t sp);

extern const LanguageTraits python_traits;
extern const RuntimeNotes cpython_notes;
