// Finds a cgroup in the file system. That can block, so only the host helper does it.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// The path of the cgroup with that id, in which tid was at one time. NULL if it cannot be found.
char *cgroup_path(uint64_t id, uint32_t tid);

// Whether only root could have made the last part of path that holds name. A user with a cgroup
// of their own could otherwise take the id of any container, and so learn and wear its labels.
bool cgroup_is_named_by_root(uint64_t id, const char *path, const char *name);
