#include "capture/syscall_counter.h"

#include "base/clock.h"
#include "base/fd.h"
#include "records/stream.h"

#include <bpf/bpf.h>
#include <errno.h>

struct SyscallCounter {
	Programs *programs;
	int tables[2]; // the first is in use
	struct bpf_link *enter, *exit;
	int64_t since_ns;
};

// The kernel returns only when no program can still be using the table that was there.
static bool install(const SyscallCounter *counter, int table)
{
	return !bpf_map_update_elem(bpf_map__fd(counter->programs->bpf->maps.syscall_tables),
				    &(uint32_t){ 0 }, &table, BPF_ANY);
}

static bool attach_pair(SyscallCounter *counter, struct bpf_program *enter,
			struct bpf_program *exit)
{
	counter->exit = bpf_program__attach(exit);
	counter->enter = counter->exit ? bpf_program__attach(enter) : NULL;
	if (!counter->enter)
		g_clear_pointer(&counter->exit, bpf_link__destroy);
	return counter->enter;
}

// The way through perf needs tracefs.
static bool attach(SyscallCounter *counter)
{
	const struct dwell_bpf *bpf = counter->programs->bpf;

	return (counter->programs->may_be_preempted &&
		attach_pair(counter, bpf->progs.perf_sys_enter, bpf->progs.perf_sys_exit)) ||
	       attach_pair(counter, bpf->progs.on_sys_enter, bpf->progs.on_sys_exit);
}

SyscallCounter *syscall_counter_start(Programs *programs, GError **err)
{
	SyscallCounter *counter = g_new0(SyscallCounter, 1);
	struct dwell_bpf *bpf = programs->bpf;

	counter->programs = programs;
	counter->tables[0] = programs_new_syscall_table(programs->syscall_entries);
	counter->tables[1] = programs_new_syscall_table(programs->syscall_entries);
	bpf->bss->counting_since_ns = monotonic_ns();
	if (counter->tables[0] >= 0 && counter->tables[1] >= 0 &&
	    install(counter, counter->tables[0]) && attach(counter)) {
		counter->since_ns = monotonic_ns();
		return counter;
	}
	g_set_error(err, DWELL_ERROR, ERROR_FAILED,
		    "cannot count syscalls: %s; if memory is short, lower --syscall-entries",
		    g_strerror(errno));
	syscall_counter_free(counter);
	return NULL;
}

void syscall_counter_free(SyscallCounter *counter)
{
	bpf_link__destroy(counter->enter);
	bpf_link__destroy(counter->exit);
	counter->programs->bpf->bss->counting_since_ns = 0;
	bpf_map_delete_elem(bpf_map__fd(counter->programs->bpf->maps.syscall_tables),
			    &(uint32_t){ 0 });
	fd_clear(&counter->tables[0]);
	fd_clear(&counter->tables[1]);
	g_free(counter);
}

static struct calls_record *calls_of(const struct syscall_entry *entry, Span span)
{
	struct calls_record *calls = RECORD_NEW(calls_record, RECORD_CALLS, monotonic_ns(), 0);
	const struct syscall_counts *counts = &entry->counts;

	calls->span = span;
	calls->key = entry->key;
	calls->counts.count = counts->count;
	calls->counts.errors = counts->errors;
	calls->counts.total_ns = counts->total_ns;
	calls->counts.max_ns = counts->max_ns;
	for (int i = 0; i < LATENCY_BUCKETS; i++)
		calls->counts.buckets[i] = counts->buckets[i];
	return calls;
}

// The kernel skips the hooks on our CPU while it takes entries out for us, and newer ones can
// preempt us meanwhile. A batch would stretch that time over every empty bucket, which finding a
// key does not.
static void empty_table(int table, Span span, GPtrArray *records)
{
	struct syscall_entry entry;
	uint64_t next;

	for (bool more = !bpf_map_get_next_key(table, NULL, &next); more;) {
		uint64_t key = next;
		more = !bpf_map_get_next_key(table, &key, &next);
		if (!bpf_map_lookup_and_delete_elem(table, &key, &entry))
			g_ptr_array_add(records, calls_of(&entry, span));
	}
}

Span syscall_counter_collect(SyscallCounter *counter, GPtrArray *records)
{
	Span span = { counter->since_ns, monotonic_ns() };
	int full = counter->tables[0];

	if (!install(counter, counter->tables[1]))
		return (Span){};
	counter->tables[0] = counter->tables[1];
	counter->tables[1] = full;
	counter->since_ns = span.end_ns;
	empty_table(full, span, records);
	return span;
}
