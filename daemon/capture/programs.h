// The BPF programs and their rings. Nothing is pinned, so all of it goes when the process does.
#pragma once
#include "base/error.h"
#include "capture/options.h"
#include "model/profile.h"

#include "dwell.skel.h"

typedef struct {
	struct dwell_bpf *bpf;
	ResumeHook resume_hook;
	bool may_be_preempted; // the hooks that run outside the scheduler
	int ring_fds[MAX_RINGS];
	int cpu_count; // possible ones
	uint32_t syscall_entries;
	int saw_runtime; // as in RuntimeHooks
} Programs;

// Loads everything, and attaches all but the sampling clock and the syscall hooks.
Programs *programs_start(const CaptureOptions *options, GError **err);
void programs_free(Programs *programs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Programs, programs_free)

// An empty table for syscall counts, or -1.
int programs_new_syscall_table(uint32_t entries);

// What the kernel side has lost since the start.
void programs_read_losses(const Programs *programs, uint64_t lost[LOSS_COUNT]);

void programs_set_thresholds(void *programs, uint32_t pid, const struct thresholds *thresholds);
void programs_set_idle_site(const Programs *programs, uint64_t site, bool is_idle);
// As in RuntimeHooks. For one thread only.
void programs_describe_descriptors(void *programs, uint32_t tid, const int32_t *descriptors,
				   size_t count, struct waited *found);
bool programs_set_interpreter(void *programs, uint32_t pid, const struct interpreter *interpreter);
