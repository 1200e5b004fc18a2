// V8, as Node has it: without compressed pointers. Its frames are on the native stack and keep
// frame pointers, and bpf/runtimes/v8.h notes each one's function. These are its operations; see
// runtime.h.
#pragma once
#include "runtime/runtime.h"

// detect.c
bool v8_detect(const Image *image, struct interpreter *found);

// frames.c
void *v8_open(const struct interpreter *interpreter);
void v8_close(void *state);
void v8_read_frames(Subject *subject, const struct event *event, const Snapshot *snapshot,
		    GArray *frames);
bool v8_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed);

extern const LanguageTraits javascript_traits;
extern const RuntimeNotes v8_notes;
