// What a syscall does, by its name.
#pragma once
#include "abi/waited.h"

#include <stdbool.h>

enum first_argument syscall_first_argument(const char *name);
bool syscall_sends(const char *name);
bool syscall_locks_file(const char *name);
bool syscall_awaits_signal(const char *name);
