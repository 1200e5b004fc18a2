#include "ingest/enricher.h"

#include "base/clock.h"
#include "base/stalls.h"
#include "base/worker.h"
#include "ingest/cgroup_reader.h"
#include "ingest/syscall_names.h"
#include "proc/files.h"
#include "proc/host_helper.h"

#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_FILE_KEYS 16384
// A sweep reads the owners of this many, and of as many more as it can in this time.
#define MIN_MUTEXES 256
#define MUTEXES_NS (100 * MILLISECOND)
#define HOLDERS_NS (100 * MILLISECOND)
// Unmapping is not reported, so a process that keeps mapping new code would pin all of it. At
// either limit its mappings are listed anew, which lets go of those that are gone.
#define MAX_FILES_PER_PROCESS 2048
#define MAX_MAPS_PER_LISTING 32768
#define RELIST_SOON_NS SECOND
#define RELIST_LATER_NS (30 * SECOND) // when that may not help
#define MAX_OPEN_FILES 32768
#define SWEEPS_TO_FORGET 3

typedef struct {
	uint64_t id;
	uint64_t seen_sweep;
	uint32_t mount_ns;
	bool has_maps;			  // the stream so far holds all of its mappings
	uint64_t failed_sweep;		  // 1 + the sweep in which /proc last had nothing for it
	uint32_t files_opened, maps_seen; // since its mappings were last listed
	bool is_listing;
	int64_t avoid_until_ns;
	int64_t relist_ns; // when to list its mappings again, for what it lacks; or 0
	ProcessRuntimes runtimes;
} KnownProcess;

struct Enricher {
	EnricherOptions options;
	Binaries *binaries;
	Binary *vdso;
	Worker *helper;
	Stalls *stalls;
	RuntimeTracker *tracker;
	size_t max_files;
	uint64_t sweeps;
	// The end of a sweep, kept back until the stream has passed held_until_ns.
	struct record *held;
	int64_t held_until_ns;
	GHashTable *processes;	// ID(pid) to Known
	GHashTable *neighbours; // ID(mount namespace) to ID(the lowest tid that the last sweep saw
				// in it)
	GHashTable *files;	// a mapping's key to ID(binary id)
	GHashTable *owners;	// of the mutexes that this sweep found waited for
	int64_t owners_ns;	// the time that it took to read those
	int64_t holders_ns;	// and to find the holders of pipes and of files' locks
	CgroupReader *cgroups;
};

static void known_free(void *known)
{
	runtimes_detach(&((KnownProcess *)known)->runtimes);
	g_free(known);
}

static KnownProcess *add_known(Enricher *enricher, uint32_t pid)
{
	KnownProcess *known = g_new0(KnownProcess, 1);

	known->seen_sweep = enricher->sweeps;
	g_hash_table_insert(enricher->processes, ID(pid), known);
	return known;
}

Enricher *enricher_new(Binaries *binaries, EnricherOptions options)
{
	Enricher *enricher = g_new0(Enricher, 1);

	enricher->options = options;
	enricher->binaries = binaries;
	enricher->max_files = MIN(sysconf(_SC_OPEN_MAX) * 2 / 3, MAX_OPEN_FILES);
	enricher->vdso = binaries_add(binaries, vdso_open(), "[vdso]", 0);
	enricher->helper = worker_new(HELPER_ROLE, HELPER_TIMEOUT_MS);
	enricher->tracker = runtime_tracker_new(binaries, options.hooks);
	enricher->processes = idmap_new(known_free);
	enricher->neighbours = idmap_new(NULL);
	enricher->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	enricher->stalls = stalls_new();
	enricher->cgroups = cgroup_reader_new(enricher->helper);
	enricher->owners = idmap_new(NULL);
	// Now, so that it is in time for the first short process.
	worker_start(enricher->helper, NULL);
	return enricher;
}

static void emit(Enricher *enricher, void *record)
{
	enricher->options.hooks.emit(enricher->options.hooks.sink, record);
}

static void release_held(Enricher *enricher)
{
	if (enricher->held)
		emit(enricher, g_steal_pointer(&enricher->held));
}

void enricher_free(Enricher *enricher)
{
	release_held(enricher);
	binary_unref(enricher->vdso);
	worker_free(enricher->helper);
	runtime_tracker_free(enricher->tracker);
	g_hash_table_unref(enricher->processes);
	g_hash_table_unref(enricher->neighbours);
	g_hash_table_unref(enricher->files);
	stalls_free(enricher->stalls);
	g_hash_table_unref(enricher->owners);
	cgroup_reader_free(enricher->cgroups);
	g_free(enricher);
}

static GVariant *ask_about(Enricher *enricher, KnownProcess *known, Call call)
{
	return worker_call_unless_hung(enricher->helper, call, NULL, &known->avoid_until_ns);
}

static void relist_at(KnownProcess *known, int64_t time_ns)
{
	known->relist_ns = MIN(known->relist_ns ?: INT64_MAX, time_ns);
}

static int open_file(Enricher *enricher, KnownProcess *known, const struct map_record *map)
{
	g_autoptr(GError) error = NULL;
	int64_t now_ns = monotonic_ns();
	int fd = -1;

	if (stalls_until(enricher->stalls, map->device))
		return -1;
	GVariant *args = g_variant_new(
		"(uuutttx^ay)", map->tid, (guint32)idmap_get(enricher->neighbours, known->mount_ns),
		known->mount_ns, map->start, map->start + map->length, map->inode,
		clock_ns(CLOCK_REALTIME) - now_ns + (int64_t)map->head.time_ns, map->path);
	g_autoptr(GVariant) reply = worker_call(
		enricher->helper, (Call){ HELPER_OPEN_MAPPED, args, -1, "()" }, &fd, &error);
	if (error && error->code == ERROR_TIMEOUT)
		stalls_add(enricher->stalls, map->device);
	else if (error)
		relist_at(known, now_ns + RELIST_LATER_NS);
	return fd;
}

// While we hold a file open, its inode number cannot go to another.
static Binary *find_binary(Enricher *enricher, KnownProcess *known, const struct map_record *map)
{
	g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %x %s",
					       map->device, map->inode, map->generation,
					       known->mount_ns, map->path);
	Binary *binary = binaries_get(enricher->binaries,
				      GPOINTER_TO_SIZE(g_hash_table_lookup(enricher->files, key)));
	known->files_opened += !binary || known->is_listing;
	if (binary)
		return binary;

	if (binaries_count(enricher->binaries) >= enricher->max_files)
		binaries_close_unused(enricher->binaries);
	bool is_full = binaries_count(enricher->binaries) >= enricher->max_files;
	if (is_full || known->files_opened > MAX_FILES_PER_PROCESS) {
		relist_at(known, monotonic_ns() + (is_full || known->is_listing ? RELIST_LATER_NS :
										  RELIST_SOON_NS));
		return binaries_add(enricher->binaries, -1, "[too many open files]", 0);
	}
	binary = binaries_add(enricher->binaries, open_file(enricher, known, map), map->path,
			      map->pid);
	int64_t stalled_until_ns = stalls_until(enricher->stalls, map->device);
	if (stalled_until_ns)
		relist_at(known, stalled_until_ns);
	if (g_hash_table_size(enricher->files) >= MAX_FILE_KEYS)
		g_hash_table_remove_all(enricher->files);
	g_hash_table_insert(enricher->files, g_steal_pointer(&key), ID(binary->id));
	return binary;
}

// Shared and huge anonymous memory have files too, which only the kernel sees.
static bool is_anonymous(const struct map_record *map)
{
	return !map->inode || map->path[0] != '/' || !strcmp(map->path, "/dev/zero") ||
	       !strcmp(map->path, "/anon_hugepage") || g_str_has_prefix(map->path, "/SYSV");
}

static void emit_map(Enricher *enricher, KnownProcess *known, struct map_record *map)
{
	strip_deleted(map->path);
	if (!strcmp(map->path, "[vdso]") && map->start > UINT32_MAX) {
		map->binary = binary_ref(enricher->vdso);
		map->offset = 0;
	} else if (!is_anonymous(map)) {
		map->binary = find_binary(enricher, known, map);
	}
	if (!runtimes_attach(enricher->tracker, &known->runtimes, map))
		relist_at(known, monotonic_ns() + RELIST_LATER_NS);
	if (!known->is_listing && ++known->maps_seen == MAX_MAPS_PER_LISTING)
		relist_at(known, monotonic_ns() + RELIST_SOON_NS);
	emit(enricher, map);
}

static void emit_listed_map(Enricher *enricher, KnownProcess *known, GVariant *entry, uint32_t pid,
			    uint32_t tid)
{
	g_autoptr(GVariant) path_value = g_variant_get_child_value(entry, 5);
	const char *path = g_variant_get_bytestring(path_value);
	struct map_record *map = RECORD_NEW(map_record, RECORD_MAP, monotonic_ns(),
					    strlen(path) + 1);

	map->pid = pid;
	map->tid = tid;
	g_variant_get(entry, "(ttttt@ay)", &map->start, &map->length, &map->offset, &map->device,
		      &map->inode, NULL);
	map->length -= map->start;
	g_stpcpy(map->path, path);
	emit_map(enricher, known, map);
}

static void start_maps(KnownProcess *known)
{
	runtimes_detach(&known->runtimes);
	known->has_maps = true;
	known->files_opened = known->maps_seen = 0;
	known->relist_ns = 0;
}

// Through a thread that is known to live: /proc shows nothing for a leader that has exited.
static void read_mappings(Enricher *enricher, KnownProcess *known, uint32_t pid, uint32_t tid)
{
	Call call = { HELPER_READ_PROCESS, g_variant_new("(ub)", tid, enricher->options.keep_argv),
		      -1, "(ayaya" MAPPING_TYPE ")" };
	g_autoptr(GVariant) reply = ask_about(enricher, known, call);
	g_autoptr(GVariant) argv = NULL;
	g_autoptr(GVariantIter) entries = NULL;
	const char *exe = "";

	if (reply)
		g_variant_get(reply, "(^&ay@aya" MAPPING_TYPE ")", &exe, &argv, &entries);
	// For a process that has gone, what we have is the best there is.
	if (!entries || !g_variant_iter_n_children(entries)) {
		known->failed_sweep = enricher->sweeps + 1;
		return;
	}
	size_t argv_bytes = g_variant_get_size(argv);
	struct process_record *clear = RECORD_NEW(process_record, RECORD_CLEAR, monotonic_ns(),
						  strlen(exe) + 1 + argv_bytes);
	clear->pid = pid;
	clear->argv_bytes = argv_bytes;
	char *after_exe = g_stpcpy(clear->text, exe) + 1;
	if (argv_bytes)
		g_variant_store(argv, after_exe);
	emit(enricher, clear);

	start_maps(known);
	known->is_listing = true;
	for (GVariant *entry; (entry = g_variant_iter_next_value(entries));) {
		emit_listed_map(enricher, known, entry, pid, tid);
		g_variant_unref(entry);
	}
	known->is_listing = false;
}

// Returns the event, perhaps moved, with the bytes of its stack appended.
static struct event *peek_stack(Enricher *enricher, KnownProcess *known, struct event *event)
{
	// First, so that the check below that the thread has not run holds for these too.
	g_autofree struct heap_stack *heap = runtimes_walk(enricher->tracker, &known->runtimes,
							   event);
	if (heap)
		((struct stack *)(event + 1))->bounds.lent = heap->lent;
	GVariant *args = g_variant_new("(u@ayuu)", event->who.tid,
				       bytes_value(event + 1, sizeof(struct stack)), event->runs,
				       event->switches);
	g_autoptr(GVariant) reply = ask_about(enricher, known,
					      (Call){ HELPER_READ_STACK, args, -1, "(bbay)" });
	g_autoptr(GVariant) stack = NULL;
	gboolean has_run, capped;

	if (!reply)
		return event;
	g_variant_get(reply, "(bb@ay)", &has_run, &capped, &stack);
	if (has_run) {
		event->flags |= EVENT_RESUMED;
		enricher->held_until_ns = monotonic_ns();
		return event;
	}
	size_t size = sizeof(*event) + g_variant_get_size(stack), extra = heap ? sizeof(*heap) : 0;
	event = g_realloc(event, size + extra);
	g_variant_store(stack, event + 1);
	if (heap)
		memcpy((char *)event + size, heap, extra);
	event->head.size = size + extra;
	event->flags |= (capped ? EVENT_CAPPED : 0) | (heap ? EVENT_HEAP_STACK : 0);
	return event;
}

// A convoy's waiters share one answer for each sweep.
static uint32_t find_owner(Enricher *enricher, KnownProcess *known, const struct event *event)
{
	void *key = ID(event->mutex_at ^ (uint64_t)event->who.pid << 42), *owner;

	if (g_hash_table_lookup_extended(enricher->owners, key, NULL, &owner))
		return GPOINTER_TO_UINT(owner);
	if (g_hash_table_size(enricher->owners) >= MIN_MUTEXES && enricher->owners_ns > MUTEXES_NS)
		return 0;
	int64_t start_ns = monotonic_ns();
	GVariant *args = g_variant_new("(ut)", event->who.tid, (guint64)event->mutex_at);
	g_autoptr(GVariant) reply = ask_about(enricher, known,
					      (Call){ HELPER_READ_OWNER, args, -1, "u" });
	uint32_t tid = reply ? g_variant_get_uint32(reply) : 0;
	g_hash_table_insert(enricher->owners, key, ID(tid));
	enricher->owners_ns += monotonic_ns() - start_ns;
	return tid;
}

// Each of its waiters sleeps on a futex of its own, so the lock takes the place of that.
static void find_runtimes_lock(Enricher *enricher, KnownProcess *known, struct event *event)
{
	if (event->mutex_owner || (!event_stack(event) && enricher->owners_ns > MUTEXES_NS))
		return;
	int64_t start_ns = monotonic_ns();
	HeldLock lock = runtimes_find_lock(enricher->tracker, &known->runtimes, event);

	event->mutex_owner = lock.holder;
	if (lock.address && event_stack(event))
		((struct stack *)(event + 1))->regs[REG_FIRST] = lock.address;
	enricher->owners_ns += monotonic_ns() - start_ns;
}

// Once for each wait, and not for the many readers of pipes that have nothing to do.
static void find_holder(Enricher *enricher, KnownProcess *known, struct event *event)
{
	struct waited *waited = &((struct stack *)(event + 1))->waited;
	Short syscall = syscall_name(event->syscall, false);
	bool writes = text_matches_glob("write* sendfile vmsplice", syscall.s);
	bool is_wanted = waited->target == TARGET_PIPE ?
				 !waited->family && (writes || waited->flags & WAITED_OWES) :
				 waited->target && text_matches_glob("flock fcntl", syscall.s);

	if (!is_wanted || enricher->holders_ns > HOLDERS_NS)
		return;
	int64_t start_ns = monotonic_ns();
	GVariant *args = g_variant_new("(uuutb)", event->who.pid, waited->target, waited->device,
				       (guint64)waited->id, writes);
	g_autoptr(GVariant) reply = ask_about(enricher, known,
					      (Call){ HELPER_FIND_HOLDER, args, -1, "u" });
	waited->holder_pid = reply ? g_variant_get_uint32(reply) : 0;
	enricher->holders_ns += monotonic_ns() - start_ns;
}

static KnownProcess *process_of(Enricher *enricher, const struct identity *who)
{
	KnownProcess *known = g_hash_table_lookup(enricher->processes, ID(who->pid));

	if (!known || (known->id && known->id != who->process_id))
		known = add_known(enricher, who->pid);
	known->id = who->process_id;
	known->seen_sweep = enricher->sweeps;
	known->mount_ns = who->mount_ns ?: known->mount_ns;
	return known;
}

// A child starts with its parent's mappings, if we have those.
static void inherit(Enricher *enricher, const struct event *birth)
{
	const KnownProcess *parent = g_hash_table_lookup(enricher->processes, ID(birth->peer_pid));
	bool has_maps = birth->peer_pid && parent && parent->has_maps;

	ProcessRuntimes inherited = has_maps ? runtimes_fork(&parent->runtimes, birth->peer_pid) :
					       (ProcessRuntimes){};
	int64_t relist_ns = has_maps ? parent->relist_ns : 0;
	KnownProcess *child = add_known(enricher, birth->who.pid);

	child->has_maps = has_maps;
	child->runtimes = inherited;
	child->relist_ns = relist_ns;
}

static void on_event(Enricher *enricher, struct event *event)
{
	int type = event->head.type;

	if (type == RECORD_BIRTH && event->who.pid == event->who.tid)
		inherit(enricher, event);
	KnownProcess *known = process_of(enricher, &event->who);
	if (known->relist_ns && (int64_t)event->head.time_ns > known->relist_ns) {
		known->relist_ns = 0;
		known->has_maps = false;
	}
	if (!known->has_maps && known->failed_sweep <= enricher->sweeps &&
	    !(event->flags & EVENT_NO_USER))
		read_mappings(enricher, known, event->who.pid, event->who.tid);
	struct cgroup_record *cgroup = cgroup_reader_news(enricher->cgroups, &event->who,
							  enricher->sweeps);
	if (cgroup)
		emit(enricher, cgroup);

	if (type == RECORD_SWEEP && !(event->flags & EVENT_NO_USER)) {
		if (!g_hash_table_contains(enricher->neighbours, ID(known->mount_ns)))
			g_hash_table_insert(enricher->neighbours, ID(known->mount_ns),
					    ID(event->who.tid));
		if (event_stack(event))
			event = peek_stack(enricher, known, event);
		if (event->flags & EVENT_WAITED)
			find_holder(enricher, known, event);
	}
	if (type == RECORD_SWEEP && event->mutex_at)
		event->mutex_owner = find_owner(enricher, known, event);
	if (type == RECORD_SWEEP && event->flags & EVENT_OPEN && event->syscall == SYS_futex)
		find_runtimes_lock(enricher, known, event);
	event = runtimes_update(enricher->tracker, &known->runtimes, event);
	if (type == RECORD_EXIT && event->flags & EVENT_LAST)
		g_hash_table_remove(enricher->processes, ID(event->who.pid));
	emit(enricher, event);
}

// perf reports the whole host, whatever the scope.
static void on_clear(Enricher *enricher, struct process_record *clear)
{
	KnownProcess *known = g_hash_table_lookup(enricher->processes, ID(clear->pid));
	bool is_command = clear->pid == enricher->options.first_pid;

	if (!known && !is_command && !enricher->options.whole_host)
		return record_free(&clear->head);
	known = known ?: add_known(enricher, clear->pid);
	// A command's program and loader are mapped before its first event says where it runs.
	if (is_command && !known->mount_ns)
		known->mount_ns = mount_namespace_of(getpid());
	start_maps(known);
	emit(enricher, clear);
}

static void on_map(Enricher *enricher, struct map_record *map)
{
	KnownProcess *known = g_hash_table_lookup(enricher->processes, ID(map->pid));

	if (known && known->has_maps)
		emit_map(enricher, known, map);
	else
		record_free(&map->head);
}

static void forget_maps(void *pid, void *known, void *unused)
{
	((KnownProcess *)known)->has_maps = false;
}

static gboolean is_stale(void *pid, void *known, void *enricher)
{
	return ((Enricher *)enricher)->sweeps - ((KnownProcess *)known)->seen_sweep >=
	       SWEEPS_TO_FORGET;
}

static gboolean is_gone(void *mount_ns, void *tid, void *enricher)
{
	return !g_hash_table_contains(((Enricher *)enricher)->processes, tid);
}

int64_t enricher_look_at_tasks(Enricher *enricher)
{
	return task_watch_look(runtime_tracker_tasks(enricher->tracker));
}

void enricher_record(Enricher *enricher, struct record *record)
{
	if ((int64_t)record->time_ns > enricher->held_until_ns || record->type == RECORD_SWEPT)
		release_held(enricher);
	if (!enricher->held)
		task_watch_emit_until(runtime_tracker_tasks(enricher->tracker),
				      (int64_t)record->time_ns);
	if (record_is_event(record))
		return on_event(enricher, (void *)record);
	if (record->type == RECORD_CLEAR)
		return on_clear(enricher, (void *)record);
	if (record->type == RECORD_MAP)
		return on_map(enricher, (void *)record);
	if (record->type == RECORD_MAPS_LOST)
		g_hash_table_foreach(enricher->processes, forget_maps, NULL);
	if (record->type == RECORD_SWEPT && !((struct swept_record *)record)->failed) {
		enricher->sweeps++;
		g_hash_table_remove_all(enricher->owners);
		enricher->owners_ns = enricher->holders_ns = 0;
		runtime_tracker_tidy(enricher->tracker);
		g_hash_table_foreach_remove(enricher->processes, is_stale, enricher);
		g_hash_table_foreach_remove(enricher->neighbours, is_gone, enricher);
	}
	// A wait that ended between the sweep and our look at it belongs in the chunk that ends.
	if (record->type == RECORD_SWEPT && (int64_t)record->time_ns < enricher->held_until_ns)
		enricher->held = record;
	else
		emit(enricher, record);
}
