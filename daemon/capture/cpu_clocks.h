// A cpu-clock perf event on each CPU. It drives the sampler, and its buffer reports the code
// that processes map. For one thread only.
#pragma once
#include "capture/programs.h"

typedef struct CpuClocks CpuClocks;

// The events' descriptors join epoll_fd.
CpuClocks *cpu_clocks_start(const Programs *programs, const CaptureOptions *options, int epoll_fd,
			    GError **err);
void cpu_clocks_free(CpuClocks *clocks);

// Appends the waiting records to records, which owns them.
void cpu_clocks_drain(CpuClocks *clocks, GPtrArray *records);

// About once a second: follows CPUs that come and go.
void cpu_clocks_tend(CpuClocks *clocks, GPtrArray *records);

// Gives each clock a new period near the chosen one.
void cpu_clocks_vary(const CpuClocks *clocks);

// Mapping events lost since the start.
uint64_t cpu_clocks_lost(const CpuClocks *clocks);
