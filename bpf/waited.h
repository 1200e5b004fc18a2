// Finds what a wait was for. Only for the waits that sampling keeps, so a switch costs no more.
#pragma once
#include "abi/records.h"
#include "kernel.h"

// A socket, whatever its family.
struct connection {
	__u64 id, sent_ns, received_ns;
	__u32 target, service;
	__u32 flags; // those of a waited's target
	__u32 is_owed, has_unread, has_peer_closed;
};

// Too large for BPF's stack, of which Linux 6.1 also gives each call at least 32 bytes.
struct search {
	struct waited found;
	char overrun[WAITED_NAME_BYTES]; // lets the verifier see that a name's end has room
	__u64 task, epoll, direct;	 // the last is the file that the syscall names
	__u64 table, slots, first_slot, sockets_left;
	__u64 start_ns, now_ns, now_ticks;
	struct connection connection; // the one at hand
	__u64 merit;		      // of the target so far
	__u64 dentry, mount, root, name_bytes;
};

enum { SEARCH_AT_RESUME, SEARCH_IN_SWEEP, SEARCH_FOR_TASKS, SEARCHES };

// No program runs twice at once on a CPU, so each has a slot.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SEARCHES);
	__type(key, __u32);
	__type(value, struct search);
} searches SEC(".maps");

// The global functions of waited.bpf.c, sockets.bpf.c and limits.bpf.c.
int find_waited(struct search *search, const struct event *e, __u64 task, __u64 first_argument);
// A negative descriptor stands for the process's sockets, from the slot that is its complement.
int find_described(struct search *search, __u64 task, __s32 descriptor);
int look_at_socket(struct search *search, __u64 file);
int read_quota(struct limit *limit, __u64 task);
int read_memory_limit(struct limit *limit, __u64 task);

// To the verifier, a pointer stays one until it has been copied.
static __always_inline __u64 address_of(struct task_struct *task)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &task);
	return address;
}

static __always_inline struct search *search_in(__u32 slot)
{
	return bpf_map_lookup_elem(&searches, &slot);
}

static __always_inline void copy_waited(struct waited *to, __u32 slot)
{
	struct search *search = search_in(slot);

	if (search)
		bpf_probe_read_kernel(to, sizeof(*to), &search->found);
}
