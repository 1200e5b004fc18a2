// What the BPF programs and user space tell each other. Times are CLOCK_MONOTONIC.
#pragma once
#include "abi/machine.h"
#include "abi/waited.h"

#include <linux/types.h>

#define NAME_BYTES 16
#define KERNEL_FRAMES 127
#define CODE_BYTES 256
#define PAGE_BYTES 4096
#define STACK_BYTES_MAX (256 * 1024)
#define ARGV_BYTES 4096
#define MAX_RINGS 64
// In a cgroup's id: it is one of the pids controller, in a hierarchy of version 1.
#define CGROUP_V1 (1ull << 63)
#define MAX_EVENTS 16

enum thread_state { SCHED_RUNNING, SCHED_RUNNABLE, SCHED_BLOCKED, SCHED_KINDS };

enum record_type {
	RECORD_CPU = 1, // a tick of the sampling clock
	RECORD_WAIT,	// a wait that has ended
	RECORD_PREEMPT, // the stack of a wait that begins now and will end without one
	RECORD_SYSCALL, // a stack taken for its place in time only
	RECORD_SPAWN,	// the parent's side of a fork or clone
	RECORD_BIRTH,	// the child's side
	RECORD_EXEC,
	RECORD_EXIT,
	RECORD_SWEEP,
	RECORD_WAKING,		// the stack of a thread that ends another's wait
	RECORD_EVENT,		// a sample of a perf event
	RECORD_FIRST_USER = 64, // from here on, records that user space adds to the stream
};

// Starts every record. size includes it and is a multiple of 8.
struct record {
	__u16 type;
	__u16 cpu;
	__u32 size;
	__u64 time_ns;
};

struct identity {
	__u64 id; // differs between threads that had the same tid; fits a JSON number
	__u64 process_id;
	__u64 parent_id;
	__u64 start_ns;
	__u64 cgroup_id;
	__u32 pid; // as the daemon's pid namespace sees it
	__u32 tid;
	__u32 uid;
	__u32 owner; // uid, or 0 for a process that holds more than one
	__u32 exec_id;
	__u32 mount_ns;
	char comm[NAME_BYTES];
	char thread[NAME_BYTES];
};

// Blocked from start to wake, then runnable until end. A time not yet reached is 0.
struct wait {
	__u64 seq;
	__u64 start_ns;
	__u64 wake_ns;
	__u64 end_ns;
};

// Counted from first_ns. lost_ns is the part of ns whose samples were dropped.
struct totals {
	__u64 first_ns;
	__u64 ns[SCHED_KINDS];
	__u64 lost_ns[SCHED_KINDS];
};

enum event_flags {
	EVENT_STACK = 1 << 0,	      // a struct stack follows
	EVENT_KERNEL_THREAD = 1 << 1, // never runs user code
	EVENT_NO_USER = 1 << 2,	      // has no user stack just now: in exec or exit
	EVENT_COMPAT = 1 << 3,	      // a 32-bit program or syscall
	EVENT_SOFTIRQ = 1 << 4,
	EVENT_EXACT = 1 << 5,	  // the wait counts with its true length
	EVENT_IDLE_SITE = 1 << 6, // the wait drew on the idle budget
	EVENT_OPEN = 1 << 7,	  // swept in a wait long enough to report
	EVENT_AT_LEAST = 1 << 8,  // the wait began before we watched
	EVENT_UNINTERRUPTIBLE = 1 << 9,
	EVENT_FIRST_RUN = 1 << 10,	// the wait of a new thread for its first CPU
	EVENT_LAST = 1 << 11,		// the exit that ends the process
	EVENT_CAPPED = 1 << 12,		// the stack or argv was larger than we copy
	EVENT_HEAP_STACK = 1 << 13,	// the record ends with a struct heap_stack
	EVENT_THROTTLED = 1 << 14,	// a cgroup's CPU quota held the thread back
	EVENT_BY_INTERRUPT = 1 << 15,	// which ended the wait
	EVENT_BY_STRANGER = 1 << 16,	// a thread that is not in scope did
	EVENT_OWN_RIVAL = 1 << 17,	// the rival belongs to the same user
	EVENT_WAITED = 1 << 18,		// its stack says what it waited for
	EVENT_SIGNALLED = 1 << 19,	// a signal is pending as the wait ends
	EVENT_STOLEN = 1 << 20,		// the hypervisor ran something else for this tick's time
	EVENT_PARENTS_MEMORY = 1 << 21, // it has no memory of its own, as after vfork
};

struct region {
	__u64 address;
	__u64 bytes;
};

// Laid out as the kernel reads a perf event. Running is less than enabled if it is multiplexed.
struct reading {
	__u64 count, enabled_ns, running_ns;
};

// A perf event on one CPU.
struct meter {
	__u64 period;
	__u64 count, due; // events since the last sample, and until the next
	__u64 unsent, reported_ns;
	__u64 seen; // the event's own count, when we last ran
	__u32 metric;
	__u16 sees_each;    // the kernel reports every event, not one in each period
	__u16 in_scheduler; // with the run-queue lock held
};

struct event {
	struct record head;
	struct identity who;
	__u32 flags;
	__s32 syscall; // -1 outside one
	union {
		__u64 weight_ns;
		__u64 mutex_at;	   // SWEEP: what looks like a pthread mutex that it waits for
		__u64 mutex_owner; // the same, once user space has looked
	};
	__u64 threshold_ns;
	__u64 site;
	struct wait wait;
	union {
		struct totals totals; // BIRTH, EXEC, EXIT and SWEEP
		// For the others, room in which to plan their stack: BPF has only 512 bytes of its
		// own.
		struct {
			struct region plan[2];
			union {
				// WAIT: the time of its waker's WAKING, and who had the CPU that it
				// wanted.
				struct {
					__u64 waking_ns;
					char rival[NAME_BYTES];
				};
				struct reading reading; // EVENT
			};
		};
	};
	union {
		__u64 peer_id;	  // SPAWN: the child. WAIT: the waker
		__u32 peer_pid;	  // BIRTH: the parent's process. WAKING: the sleeper's
		__u32 exit_code;  // EXIT: as wait(2) reports it
		__u32 metric;	  // EVENT
		__u32 argv_bytes; // EXEC: this many follow
		struct {
			__u32 runs;	// SWEEP: times scheduled in; 0 if the kernel does not count
			__u32 switches; // times scheduled out
		};
	};
};

// In wait_sp, for the place where the thread waits for work. That outranks any other.
#define WAIT_SP_IDLE (1ULL << 63)

// Where a thread has been seen since its last stack.
struct watermark {
	__u64 sp;		// the highest
	__u64 wait_sp, wait_pc; // and the highest at which it blocked
};

// What the kernel knows of where a thread's stacks are, and what the planner adds.
struct bounds {
	__u64 sp, limit;
	__u64 thread_pointer, first_sp, clone_sp; // each may be the top of the stack
	__u64 alternate_base, alternate_size;	  // the signal stack
	struct region lent;	    // a part of the stack that an interpreter uses as its own
	__u64 task_id;		    // of the goroutine that it works for, or 0
	__u64 resume_pc, resume_sp; // a task that waits while its thread is on another stack
#if MACHINE_IS_ARM64
	__u64 task;	   // REG_TASK
	__u64 resume_link; // and that of the return address
#endif
};

// The regions' bytes follow. In a ring each takes its region_room(), and after that only its
// length.
struct stack {
	__u64 regs[REG_COUNT];
	struct region regions[2];
	struct bounds bounds;
	struct watermark watermark;
	__u8 code[CODE_BYTES]; // from the pc on, outside a syscall; it may be in no file
	struct waited waited;
	__u64 kernel_depth;
	__u64 kernel[KERNEL_FRAMES];
};

// The verifier wants a whole page of room behind every piece that we copy.
static inline __u64 region_room(const struct region *region)
{
	if (!region->bytes)
		return 0;
	__u64 end = (region->address + region->bytes + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1ULL);
	return (end - region->address + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1ULL);
}

// How to find the frames of the interpreter that a process runs.
struct interpreter {
	__u64 process_id; // of the process that this is for
	__u32 exec_id;
	__u16 runtime; // a RuntimeId
	__u16 walker;  // see runtimes/dispatch.h; 0 for a version that we cannot read
	__u64 root;    // the address at which a walk starts
	// From the root: the code of the interpreter's loop, or for V8 all of its file's code.
	__s32 loop_offset;
	__u32 loop_bytes;
	__u32 layout[22]; // the walker's own
};

// code and fingerprint together say which function it is, and place where in it. The fingerprint
// tells a code object from a later one at its address. context is whatever else helps to read it.
// With code 0, place is an address in the native frame that runs the frames before this one, or 0
// for the next native frame in the interpreter's loop.
struct heap_frame {
	__u64 code, place, fingerprint, context;
};

#define HEAP_FRAMES 512

// The frames that an interpreter keeps on its heap.
struct heap_stack {
	__u64 count;
	__u16 runtime;
	__u8 is_whole;
	__u8 is_cut;		  // its outermost frames are missing
	__u8 is_too_deep;	  // and that is why
	__u8 is_unordered;	  // each native frame's are together, but those come in any order
	__u8 is_of_first_thread;  // whichever thread this is
	__u64 task_id;		  // of the coroutine that it runs, or 0
	struct region loop, lent; // see struct interpreter, and struct bounds
	__u64 cursor[6]; // the walker's own, as is scratch: BPF's stack has no room for them
	__u8 scratch[256];
	struct heap_frame frames[HEAP_FRAMES]; // leaf first
};

enum drop {
	DROP_RING_FULL,
	DROP_OVER_BUDGET,
	DROP_NO_STORAGE,
	DROP_MISSED_SWITCH,
	DROP_SYSCALL_TABLE,
	DROP_COUNT,
};

struct holder {
	char comm[NAME_BYTES];
	__u64 uid;
};

struct syscall_key {
	__u64 id;
	__u32 exec_id;
	__u32 number; // with SYSCALL_COMPAT for the 32-bit table
};

struct held_call {
	__u64 task;
	__u64 start_ns; // 0 if there is none
	struct syscall_key key;
};

// See hint.h.
struct hint {
	// The tid that blocked last, and above it the time up to which its wait is too short to be
	// picked.
	__u64 sleeper;
	// If not 0, the tid whose wake-up the rest describes. It stays until that thread has a CPU.
	__u64 woken;
	__u64 wake_ns;
	__u32 cpu;
	// The sleeper's wait is too short for as long as the kernel's count of ticks stays at this.
	__u32 tick;
};

struct cpu_state {
	__u64 drops[DROP_COUNT];
	__u64 skipped_events; // of `record -e`
	__u64 spent_until_ns; // the token bucket
	__u64 tick_ns;
	__u64 stolen_ns;      // how much of the CPU's stolen time has been put down to ticks
	struct holder ticked; // who had the CPU then
	__u64 has_pending;    // the current thread may have a wait to send
	struct held_call call;
};

enum scope {
	SCOPE_HOST,
	SCOPE_PROCESS, // target_pid and its descendants
	SCOPE_COMMAND, // the same, but from target_pid's exec on
};

// Fixed before the programs load, so that the verifier removes what is not used.
struct settings {
	__u64 period_ns;
	__u64 threshold_ns;
	__u64 tick_ns;	// of the kernel's timer
	__u64 token_ns; // a CPU earns one capture in this time
	__u64 ring_bytes;
	__u32 ring_count;
	__u32 thread_slots;
	__u32 stack_bytes;
	__u32 pid_ns; // inode
	__u32 scope;
	__u32 target_pid;
	__u32 resume_sees_all; // the resume hook runs after in-kernel preemption too
	__u32 resume_locked;   // it holds the run-queue lock
	__u32 keep_argv;
	__u32 syscall_stacks;
	__u32 has_cgroup_v1;
	__u32 can_cast; // the kernel has bpf_rdonly_cast
	// From a CPU's run queue to its preempt count; 0 if unknown. Only x86-64 needs it.
	__s64 preempt_count_offset;
	__u8 first_arguments[SYSCALL_NUMBERS]; // first_argument, for each native syscall
};

// Set by user space for a process that would exceed its share of the budget.
struct thresholds {
	__u64 ns[2]; // for ordinary and for idle sites
};

#define SYSCALL_COMPAT 0x40000000u
#define SYSCALL_BUCKETS 64

struct syscall_counts {
	__u64 total_ns;
	__u64 max_ns;
	__u32 count;
	__u32 errors;
	__u32 buckets[SYSCALL_BUCKETS];
};

// The kernel hashes a short key faster, so a table's key is a digest and its value has the whole.
struct syscall_entry {
	struct syscall_key key;
	struct syscall_counts counts;
};

// Without branches, which would multiply the verifier's work.
static inline void log_step(__u64 *rest, __u32 *log, __u32 bits)
{
	__u32 shift = ((0 - (*rest >> bits)) >> 63) * bits;

	*rest >>= shift;
	*log += shift;
}

// Bucket 0 is below 96 ns; then two buckets for each power of two, the last without an end.
static inline __u32 latency_bucket(__u64 ns)
{
	__u64 v = ns >> 5;
	if (v < 2)
		return 0;
	if (v >> 33)
		return SYSCALL_BUCKETS - 1;
	__u32 log = 0;
	__u64 rest = v;
	// Counting is a large part of a quick syscall's cost, so those skip the first steps.
	if (v >> 4) {
		log_step(&rest, &log, 32);
		log_step(&rest, &log, 16);
		log_step(&rest, &log, 8);
		log_step(&rest, &log, 4);
	}
	log += 0xffffaa50 >> (2 * rest & 31) & 3; // Two bits for the logarithm of each of 0 to 15.
	return (2 * (log - 1) + ((v >> (log - 1)) & 1)) & (SYSCALL_BUCKETS - 1);
}
