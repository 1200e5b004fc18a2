// The global functions of common.bpf.c. The kernel wants each to return a number.
#pragma once
#include "abi/records.h"

// A struct pid's number in our pid namespace, or 0 if it is outside.
int visible_number(__u64 pid_address);
// Sets e's plan, and its flag if the limit cuts the stack.
int plan_stack(struct event *e, struct bounds *bounds);
int list_heap_frames(const struct interpreter *interpreter, struct heap_stack *out,
		     const struct stack *stack);
