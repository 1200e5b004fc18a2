// What to capture, and how finely.
#pragma once
#include "abi/records.h"
#include "base/clock.h"
#include "proc/event_names.h"

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

typedef enum { RESUME_AUTO, RESUME_TRACEPOINT, RESUME_FEXIT, RESUME_KPROBE } ResumeHook;

// NULL-terminated.
extern const char *const resume_hook_names[];

typedef struct {
	enum scope scope;
	uint32_t pid;
	uint32_t frequency_hz;
	uint32_t budget; // captured waits a second for each CPU; 0 to follow the frequency
	uint32_t buffer_mb;
	uint32_t stack_kb;
	uint32_t syscall_entries; // 0 to follow the number of CPUs
	uint32_t resume_hook;	  // ResumeHook
	const char *debuginfod;	  // URLs, separated by spaces; NULL for none
	int64_t threshold_ns;	  // shorter waits are sampled; 0 to follow the frequency
	PerfEvent events[MAX_EVENTS];
	uint32_t event_count;
	bool count_syscalls; // all the time
	bool is_always_on;
	bool syscall_stacks;
	bool keep_argv;
	bool allow_unsafe_kernel;
	bool samples_isolated; // CPUs
} CaptureOptions;

#define CPUS_PER_RING 16
#define MAX_BUFFER_MB 1024

// The size of the buffers if each ring is to have so much.
static inline uint32_t capture_buffer_mb(uint32_t ring_mb)
{
	return MIN(ring_mb * ((sysconf(_SC_NPROCESSORS_ONLN) + CPUS_PER_RING - 1) / CPUS_PER_RING),
		   MAX_BUFFER_MB);
}

static inline uint32_t capture_budget(const CaptureOptions *options)
{
	return options->budget ?: options->frequency_hz < 50 ? 100 : 4 * options->frequency_hz;
}

// Stacks a second for each CPU at which the kernel side stops. Over a small budget it leaves more
// room, for bursts of spawns.
static inline uint32_t capture_hard_stop(const CaptureOptions *options)
{
	return CLAMP(800, 4 * capture_budget(options), 8 * capture_budget(options));
}

static inline uint64_t capture_period_ns(const CaptureOptions *options)
{
	return 1000000000 / options->frequency_hz;
}

// The times of samples are multiples of this. Finer digits say little beside a slow sampling clock,
// and would take a large part of a history.
static inline int64_t capture_grain_ns(const CaptureOptions *options)
{
	return options->is_always_on && options->frequency_hz < 50 ? 100 * MICROSECOND :
								     MICROSECOND;
}

static inline uint64_t capture_threshold_ns(const CaptureOptions *options)
{
	uint64_t period_ns = capture_period_ns(options);
	return (uint64_t)options->threshold_ns ?: period_ns - period_ns % capture_grain_ns(options);
}
