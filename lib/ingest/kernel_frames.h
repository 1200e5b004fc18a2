// The kernel's addresses as frames of one dictionary, each looked up once.
#pragma once
#include "elf/kallsyms.h"
#include "model/dict.h"

typedef struct {
	uint32_t frame;
	bool is_unnamed, is_hook, frame_enters_interrupt, starts_softirq;
} KernelFrame;

typedef struct KernelFrames KernelFrames;

// Borrows dict.
KernelFrames *kernel_frames_new(Dict *dict);
void kernel_frames_free(KernelFrames *frames);
size_t kernel_frames_count(const KernelFrames *frames);

// Borrows kallsyms for the lookups that follow. If it has changed, what was known is forgotten.
void kernel_frames_use(KernelFrames *frames, const Kallsyms *kallsyms);
KernelFrame kernel_frames_find(KernelFrames *frames, uint64_t address);
