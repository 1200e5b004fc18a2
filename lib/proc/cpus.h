// The host's CPUs: where each is, and which ones a process may run on.
#pragma once
#include "model/profile.h"

#include <sys/types.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

// Appends a CpuPlace for each CPU that is online.
void cpus_read_topology(const char *folder, GArray *places);

// Confines this thread, and all that it starts from now on, to a list such as "0,4-5". If other is
// not 0, that process gets the rest of the CPUs that it had.
bool cpus_reserve(const char *list, pid_t other, GError **err);
