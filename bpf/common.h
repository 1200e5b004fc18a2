// The global functions of common.bpf.c. The kernel wants each to return a number.
#pragma once
#include "abi/records.h"

struct stack_record {
	struct event event;
	struct stack stack;
};

// A struct pid's number in our pid namespace, or 0 if it is outside.
int visible_number(__u64 pid_address);
// Sets e's plan, and its flag if the limit cuts the stack. Returns whether it has an interpreter.
int plan_stack(struct event *e, struct bounds *bounds);
// Those of the current thread's interpreter.
int list_heap_frames(struct stack_record *record, struct heap_stack *out);
