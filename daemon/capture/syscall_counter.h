// Exact syscall counts: attaches the hooks and empties their per-CPU tables. For one thread only.
#pragma once
#include "capture/programs.h"

typedef struct SyscallCounter SyscallCounter;

SyscallCounter *syscall_counter_start(Programs *programs, GError **err);
// Detaches the hooks.
void syscall_counter_free(SyscallCounter *counter);

// Appends the counts since the last call to records, and returns the time that they cover.
Span syscall_counter_collect(SyscallCounter *counter, GPtrArray *records);
