// What /proc says of a process that may be a client. Any of it can block for as long as that
// process likes, and is empty if the process has gone.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ANY_USER UINT32_MAX

// The pid_t of each process with that effective uid, the highest first.
GArray *processes_of(uint32_t uid);

// What its descriptors lead to, such as "socket:[123]", as a set. NULL if we may not look.
GHashTable *process_files(pid_t pid);
// The same for its standard input, or NULL.
char *process_input(pid_t pid);
char *socket_file_name(uint64_t inode);

// Only the first 64 KiB of them.
char **process_arguments(pid_t pid);
// Whether it has loaded a client library of X or Wayland.
bool process_is_graphical(pid_t pid);

typedef struct {
	pid_t parent;
	int64_t age_ns;
} ProcessStart;

bool process_start(pid_t pid, ProcessStart *start);
