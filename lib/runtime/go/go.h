// What the files of Go's runtime give to its table; see runtime.h.
#pragma once
#include "runtime/runtime.h"

// A struct interpreter's layout. Each is counted from its root, runtime.allgadd, and 0 is none.
typedef struct __attribute__((may_alias)) {
	int32_t data[11]; // that this function refers to: the list of goroutines, and their type
	int32_t unlocks[6], locks[5]; // sync's functions, with the slow halves of inlined ones
} GoLandmarks;

static inline GoLandmarks *go_landmarks(struct interpreter *found)
{
	return (GoLandmarks *)found->layout;
}

// detect.c
bool go_detect(const Image *image, struct interpreter *found);

// goroutines.c
void *go_open(const struct interpreter *interpreter);
void go_close(void *state);
bool go_list_tasks(Subject *subject, GArray *handles);
TaskGlance go_glance_at_task(Subject *subject, uint64_t handle);
bool go_read_task(Subject *subject, struct parked_task *task, GArray *frames);

extern const LanguageTraits go_traits;
