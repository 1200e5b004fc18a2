#include "base/clock.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/objects.h"

#define MAX_THREADS 16384
// A sweep asks about one process's threads in a row.
#define THREADS_NS (500 * MILLISECOND)
#define MAX_STACK_LOCKS 8

static void add_thread(Jvm *jvm, uint64_t address)
{
	uint64_t top = remote_word(address + jvm->at.thread_stack_top);
	JavaThread thread = { address,
			      { top - remote_word(address + jvm->at.thread_stack_bytes), top } };

	g_array_append_val(jvm->threads, thread);
}

static void list_threads(Jvm *jvm)
{
	const JvmLayout *at = &jvm->at;
	uint64_t list = remote_word(at->thread_list);

	jvm->threads_ns = monotonic_ns();
	jvm->listed = list;
	g_array_set_size(jvm->threads, 0);
	if (at->thread_next) {
		for (; list && jvm->threads->len < MAX_THREADS;
		     list = remote_word(list + at->thread_next))
			add_thread(jvm, list);
		return;
	}
	size_t count = MIN(remote_number(list + at->list_length, 4), MAX_THREADS);
	g_autofree uint64_t *all = remote_copy(remote_word(list + at->list_threads), 8 * count,
					       SIZE_MAX);
	for (size_t i = 0; all && i < count; i++)
		add_thread(jvm, all[i]);
}

// Each change makes a new list, which can get the address of an earlier one.
static bool has_other_threads(const Jvm *jvm)
{
	uint64_t list = remote_word(jvm->at.thread_list);

	return list != jvm->listed ||
	       (!jvm->at.thread_next &&
		remote_number(list + jvm->at.list_length, 4) != jvm->threads->len);
}

// Either its address, or one on its stack.
static uint64_t find_thread(const Jvm *jvm, uint64_t address)
{
	array_each(const JavaThread, thread, jvm->threads)
		if (thread->address == address || range_has(thread->stack, address))
			return thread->address;
	return 0;
}

// The list's end is counted from the start of the thread.
static bool has_locked(const Jvm *jvm, uint64_t thread, uint64_t object)
{
	uint64_t locks = thread + jvm->at.thread_locks, first = locks + jvm->at.locks_first;
	uint64_t end = thread + remote_number(locks + jvm->at.locks_end, 4);

	for (uint64_t at = first; at < MIN(end, first + 8ULL * MAX_STACK_LOCKS); at += 8)
		if (remote_word(at) == object)
			return true;
	return false;
}

// A thread that took the lock before anyone waited has only noted that among its own locks, or on
// its stack. Otherwise the monitor has its address, or from Java 24 on its number.
static uint64_t monitor_holder(const Jvm *jvm, uint64_t monitor)
{
	enum { ANONYMOUS = 1 };
	const JvmLayout *at = &jvm->at;
	uint64_t owner = remote_word(monitor + at->monitor_owner);
	uint64_t object = owner == ANONYMOUS ? java_held_object(jvm, monitor + at->monitor_object) :
					       0;
	uint64_t stack_lock = at->monitor_stack_lock ?
				      remote_word(monitor + at->monitor_stack_lock) :
				      0;

	if (!owner || (!object && !at->thread_owner_id) || (object && stack_lock))
		return find_thread(jvm, object ? stack_lock : owner);
	array_each(const JavaThread, thread, jvm->threads)
		if (object ? has_locked(jvm, thread->address, object) :
			     remote_word(thread->address + at->thread_owner_id) == owner)
			return thread->address;
	return 0;
}

// A parked thread notes what it is parked for. The locks of java.util.concurrent note their holder,
// whose object has the address of the JVM's.
static HeldLock parked_for(Jvm *jvm, uint64_t thread)
{
	uint64_t lock = java_field(jvm, java_held_object(jvm, thread + jvm->at.thread_object),
				   "parkBlocker");
	uint64_t holder = java_field(jvm, lock, "exclusiveOwnerThread");

	return holder ?
		       (HeldLock){ lock, find_thread(jvm, java_long_field(jvm, holder, "eetop")) } :
		       (HeldLock){};
}

HeldLock hotspot_find_lock(Subject *subject, uint64_t sp)
{
	Jvm *jvm = subject->state;

	if (!jvm_update(subject, monotonic_ns()))
		return (HeldLock){};
	if (has_other_threads(jvm) || monotonic_ns() - jvm->threads_ns > THREADS_NS)
		list_threads(jvm);
	uint64_t thread = find_thread(jvm, sp);
	if (!thread)
		return (HeldLock){};
	uint64_t monitor = remote_word(thread + jvm->at.thread_monitor);
	HeldLock lock = monitor ? (HeldLock){ monitor, monitor_holder(jvm, monitor) } :
				  parked_for(jvm, thread);
	if (lock.holder)
		lock.holder = remote_number(
			remote_word(lock.holder + jvm->at.thread_native) + jvm->at.native_tid, 4);
	return lock;
}
