// Any runtime that makes code and announces it in a perf map or a jitdump. Such code has no unwind
// tables, but is taken to keep a frame pointer. These are its operations; see runtime.h.
#pragma once
#include "runtime/runtime.h"

// follow.c
bool jit_matches(const struct map_record *map);
void *jit_attach(void *state, const struct map_record *map);
void *jit_fork(const void *state);
void jit_detach(void *state);
void jit_update(void *state, const RuntimeContext *context, const struct event *event);
void jit_fetch(const void *request, int fd, GByteArray *fetched);
void jit_decode(const void *request, Bytes fetched, GByteArray *decoded);

// rule.c
const Rule *jit_rule(RuleQuery *query, uint64_t pc, uint64_t sp);
