// What unwinding needs to know about x86-64.
#pragma once
#include "records.h"

#include <elf.h>

#define NATIVE_MACHINE EM_X86_64

// The registers that a call leaves as they were: rbx, rbp and r12 to r15.
#define CALLEE_SAVED (1u << REG_BX | 1u << REG_BP | 0xfu << 12)

#define SYSCALL_INSTRUCTION "\x0f\x05"
