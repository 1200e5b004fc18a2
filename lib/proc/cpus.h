// The host's CPUs: where each is, and which ones a process may run on.
#pragma once
#include "model/profile.h"

#include <sys/types.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

// The list in that file, as a bool for each CPU up to the last one in it. NULL if it is no list.
GArray *cpus_read_list(const char *folder, const char *name);
// The same for those that isolcpus or nohz_full keeps free of the kernel's own work. Never NULL.
GArray *cpus_isolated(const char *folder);

static inline bool cpus_has(const GArray *cpus, guint cpu)
{
	return cpu < cpus->len && g_array_index(cpus, bool, cpu);
}

// Keeps this thread, and all that it starts from now on, off them, unless it has no others.
void cpus_avoid(const GArray *cpus);

// Appends a CpuPlace for each CPU that is online.
void cpus_read_topology(const char *folder, GArray *places);

// Confines this thread, and all that it starts from now on, to a list such as "0,4-5". If other is
// not 0, that process gets the rest of the CPUs that it had.
bool cpus_reserve(const char *list, pid_t other, GError **err);
