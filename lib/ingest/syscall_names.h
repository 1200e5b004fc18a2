// The names of this processor's syscalls.
#pragma once
#include "base/text.h"

// The name in the 64-bit table, or in the 32-bit one with "32:" before it. A number that the
// tables lack is "syscall_N".
Short syscall_name(uint32_t number, bool compat);
