// What a blocked thread waits for, told from its syscall and its frames.
#pragma once
#include "model/profile.h"
#include "model/wait.h"

extern const char *const wait_kind_names[WAIT_KINDS];

// Whether the stack ends in an interpreter's call to wait for its global lock.
bool waits_for_gil(const Dict *dict, uint32_t stack);
// Whether the last of the script's frames takes a lock. No rule can say that, since the frame
// stays.
bool waits_in_script_lock(const Dict *dict, uint32_t stack);
// Whether it is of a thread that does that for the others.
bool stack_collects_garbage(const Dict *dict, uint32_t stack);

WaitKind wait_kind(const Dict *dict, const Sample *sample);

// Whether a signal ended its wait for a futex, so that its waker held nothing.
bool sample_was_interrupted(const Dict *dict, const Sample *sample);

// wait_kind() for many samples, of which most are alike.
typedef struct WaitKinds WaitKinds;

WaitKinds *wait_kinds_new(const Dict *dict);
void wait_kinds_free(WaitKinds *kinds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitKinds, wait_kinds_free)
WaitKind wait_kinds_get(WaitKinds *kinds, const Sample *sample);

// What a blocked sample's object is, where it has one that says something.
typedef enum { OBJECT_NONE, OBJECT_FUTEX, OBJECT_DESCRIPTOR } WaitObjectKind;

WaitObjectKind wait_object_kind(const Dict *dict, const Sample *sample);
