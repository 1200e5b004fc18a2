// What a zoom's BPF program shares with user space.
#pragma once
#include "abi/machine.h"

#include <linux/types.h>

#define ZOOM_MAX_PARTS 8
#define ZOOM_MAX_OPEN_CALLS 32768

// Registers have DWARF's numbers.
#define OPERAND_REGISTERS REG_COUNT
#define NO_REGISTER 0xff

// base + index * scale + displacement, or the word at that address.
struct operand {
	__s32 displacement;
	__u8 base, index, scale, is_memory;
};

// What else than calling happens at a site.
enum {
	SITE_ENTRY = 1 << 0,
	SITE_EXIT = 1 << 1,	// a return or a tail call
	SITE_RESTART = 1 << 2,	// a jump to the entry, which then begins no new call
	SITE_INDIRECT = 1 << 3, // target says where the call or jump goes
	SITE_EMULATED = 1 << 4, // the kernel need not single-step it, which spares a trap
};

// A jump's condition is the four bits in its opcode, or one of these. The last two are arm64's, and
// test the register of the site's target: the bit that its scale names, or else all of it.
enum { ALWAYS = 16, IF_ZERO = 18, IF_NOT_ZERO };
enum { TEST_32_BITS = 64, TEST_64_BITS };

// An instruction that can get a probe.
struct site {
	__u64 offset; // in the file
	struct operand frame, target;
	__u16 calls, follows; // the tallies of the call that is made here and of the one before
	__u8 flags, condition;
	__u16 unused;
	__u32 cost_ns;
	__u32 generation; // of its newest probe; an older one may still be on its way out
};

enum {
	TALLY_FUNCTION,
	TALLY_REST, // for each call of the function, the time outside the calls that were timed
	TALLY_FIRST_CALL,
};

// Each doubling is split into 32 buckets, up to 36 minutes.
#define BUCKET_BITS 5
#define BUCKET_COUNT (37 << BUCKET_BITS)

struct tally {
	__u64 returned, abandoned;
	__s64 sum_ns; // the probes' cost varies, so single calls can come out below zero
	__u64 longest_ns;
	__u64 target; // of an indirect call: the majority's, if there is one
	__s32 votes;
	__u32 has_many_targets;
	__u32 epoch; // 0 while the call is not timed, and different each time that it is
	__u32 unused;
	__u64 buckets[BUCKET_COUNT];
};

static inline __attribute__((always_inline)) __u32 bucket_of(__u64 ns)
{
	__u32 shift = 0;

	for (__u32 step = 32; step; step /= 2)
		if (ns >> (shift + step) >> BUCKET_BITS)
			shift += step;
	__u64 bucket = ((__u64)shift << BUCKET_BITS) + (ns >> shift);
	return bucket < BUCKET_COUNT ? bucket : BUCKET_COUNT - 1;
}

// Where a runtime moves its stacks, a frame is a task and a depth.
struct frame_key {
	__u64 task, address;
};

// An instant, and what the probes had cost its thread or task until then.
struct stamp {
	__u64 time_ns, owner, cost_ns;
};

// A call of the function that has not returned.
struct open_call {
	struct stamp start; // zeroes if it began before the zoom
	struct stamp callee_start;
	__s64 explained_ns;
	__u32 callee, callee_epoch; // the tally of the call that it is in, or 0
	__u32 tid, is_restarting;
};

struct part {
	__u64 offset, size;
};

struct zoom_state {
	__u32 pid, pid_ns; // as dwell sees the process
	__u32 tgid;	   // as the kernel does, once it has been seen
	__u32 moves_stacks, is_running, unused;
	struct part parts[ZOOM_MAX_PARTS]; // the function's code; it is entered at the first

	__u64 calls, hits, cost_ns, lost;
	__s64 unfinished_ns; // of timed calls that were made by calls with no latency of their own
};
