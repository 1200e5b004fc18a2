#pragma once
#include <stdint.h>

// The path of the cgroup with that id, in which tid was at one time. NULL if it cannot be found.
char *cgroup_path(uint64_t id, uint32_t tid);
