// HotSpot, the usual Java virtual machine. Its frames are on the native stack, and it exports
// tables that say how to read them. These are its operations; see runtime.h.
#pragma once
#include "runtime/runtime.h"

// layout.c
bool hotspot_detect(const Image *image, struct interpreter *found);
void *hotspot_open(const struct interpreter *interpreter);
void hotspot_close(void *state);

// frames.c
void hotspot_read_frames(Subject *subject, const struct event *event, const Snapshot *snapshot,
			 GArray *frames);
bool hotspot_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed);

// locks.c
HeldLock hotspot_find_lock(Subject *subject, uint64_t sp);

// The file of code that it makes for itself.
#define HOTSPOT_OWN_FILE "<jvm>"

extern const LanguageTraits jvm_traits;
extern const RuntimeNotes hotspot_notes;
