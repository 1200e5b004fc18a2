// What a blocked thread waits for, told from its syscall and its frames.
#pragma once
#include "model/profile.h"
#include "model/wait.h"

extern const char *const wait_kind_names[WAIT_KINDS];

// Whether the stack ends in an interpreter's call to wait for its global lock.
bool waits_for_gil(const Dict *dict, uint32_t stack);

WaitKind wait_kind(const Dict *dict, const Sample *sample);

// What a blocked sample's object is, where it has one that says something.
typedef enum { OBJECT_NONE, OBJECT_FUTEX, OBJECT_DESCRIPTOR } WaitObjectKind;

WaitObjectKind wait_object_kind(const Dict *dict, const Sample *sample);
