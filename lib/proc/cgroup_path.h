// What a cgroup's path says about the processes in it.
#pragma once
#include <glib.h>

// Each returns a new string, or NULL if the path names none.
char *cgroup_unit(const char *path);
char *cgroup_container(const char *path);
char *cgroup_pod_uid(const char *path);
