// What the BPF programs and user space both need to know about the processor. Registers are in
// DWARF's order, so that unwind rules index them directly. REG_TASK is where a runtime with
// tasks of its own keeps the current one.
#pragma once

// Hides from the compiler what it knows of a value.
#define opaque(x) __asm__ volatile("" : "+r"(x))

#define REG_BIT(reg) (1ULL << (reg))

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define MACHINE_IS_ARM64 1
#define MACHINE_NAME "arm64"
#define NATIVE_MACHINE EM_AARCH64

enum { REG_TASK = 28, REG_FP = 29, REG_RETURN = 30, REG_SP = 31, REG_PC = 32, REG_COUNT };
// Of a syscall.
enum { REG_FIRST = 0, REG_SECOND = 1, REG_THIRD = 2, REG_COMPAT_FIRST = 0 };
// x19 to x29
#define CALLEE_SAVED (0x7ffULL << 19)
// What a call pushes.
#define CALL_BYTES 0
// Pointer authentication signs a return address in the bits above these.
#define ADDRESS_MASK (REG_BIT(48) - 1)
#define SYSCALL_INSTRUCTION "\x01\x00\x00\xd4"

// In a signal frame, from the alternate stack's base to the interrupted sp.
#define SIGFRAME_SP_AFTER_BASE 416
// A pthread_t lies below the thread pointer, by a size that depends on the C library.
#define PTHREAD_MAX_BELOW 4096

#elif defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define MACHINE_IS_ARM64 0
#define MACHINE_NAME "x86-64"
#define NATIVE_MACHINE EM_X86_64

enum { REG_BX = 3, REG_FP = 6, REG_SP = 7, REG_TASK = 14, REG_PC = 16, REG_COUNT };
enum { REG_RETURN = REG_PC };
enum { REG_FIRST = 5, REG_SECOND = 4, REG_THIRD = 1, REG_COMPAT_FIRST = REG_BX };
// rbx, rbp and r12 to r15
#define CALLEE_SAVED (REG_BIT(REG_BX) | REG_BIT(REG_FP) | 0xfULL << 12)
#define CALL_BYTES 8
#define ADDRESS_MASK (~0ULL)
#define SYSCALL_INSTRUCTION "\x0f\x05"

#define SIGFRAME_SP_AFTER_BASE 144
#define PTHREAD_MAX_BELOW 0

#else
#error "dwell runs on x86-64 and arm64"
#endif
