// Samples a command with ptrace in place of BPF, and runs that through the real pipeline. So the
// runtimes' walkers and readers are tested at full speed, without a guest or root:
//
//     sample RECORDING ROUNDS COMMAND...
//
// It begins once the command has printed a line. Each sample of a thread counts as running time.
// Readers leave their errors in the file reader.log. If there is a file `damage`, a tenth of what
// they read of the command's memory has a wrong byte.
#include "base/clock.h"
#include "base/fd.h"
#include "ingest/enricher.h"
#include "ingest/ingest.h"
#include "ingest/naming.h"
#include "judge/judge.h"
#include "proc/files.h"
#include "proc/remote.h"
#include "runtime/memory_readers.h"
#include "stack.h"
#include "store/store.h"
#include "workers/roles.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define PERIOD_NS (2 * MILLISECOND)
// As long as the daemon leaves an event in its ring.
#define DELAY_NS (50 * MILLISECOND)
#define CHUNK_ROUNDS 100

typedef struct {
	pid_t pid;
	struct interpreter interpreter;
	GAsyncQueue *taken, *enriched; // records
	GHashTable *mappings;	       // the lines of /proc that have been announced
	Binaries *binaries;
	Store *store;
	int pending; // records that the enricher has yet to finish
} Sampler;

static struct record last;
static GRand *damage;

ssize_t pread(int fd, void *to, size_t size, off_t offset)
{
	ssize_t got = syscall(SYS_pread64, fd, to, size, offset);

	if (damage && got > 0 && !g_rand_int_range(damage, 0, 10))
		((uint8_t *)to)[g_rand_int_range(damage, 0, (int)got)] = g_rand_int(damage);
	return got;
}

static void emit(void *context, struct record *record)
{
	g_async_queue_push(((Sampler *)context)->enriched, record);
}

static bool set_interpreter(void *context, uint32_t pid, const struct interpreter *interpreter)
{
	struct interpreter *own = &((Sampler *)context)->interpreter, copy = *interpreter;

	copy.walker = 0;
	*own = copy;
	__atomic_store_n(&own->walker, interpreter->walker, __ATOMIC_RELEASE);
	return true;
}

static void *enrich(void *context)
{
	Sampler *sampler = context;
	Enricher *enricher = enricher_new(
		sampler->binaries,
		(EnricherOptions){ true, .hooks = { emit, sampler, set_interpreter, sampler,
						    .period_ns = PERIOD_NS } });

	for (struct record *record; (record = g_async_queue_pop(sampler->taken)) != &last;) {
		int64_t early_ns = (int64_t)record->time_ns + DELAY_NS - monotonic_ns();
		g_usleep(MAX(early_ns, 0) / MICROSECOND);
		enricher_look_at_tasks(enricher);
		enricher_record(enricher, record);
		g_atomic_int_add(&sampler->pending, -1);
	}
	enricher_free(enricher);
	emit(sampler, &last);
	return NULL;
}

static int open_debug(void *unused, const Binary *binary, const char *path)
{
	return open_beneath("/", path);
}

static void *store_all(void *context)
{
	Sampler *sampler = context;
	g_autoptr(FILE) no_symbols = fopen("/dev/null", "re");
	g_autoptr(Kallsyms) kallsyms = kallsyms_parse(no_symbols, "");
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(sampler->binaries, open_debug, NULL);
	g_autoptr(Namer) namer = namer_new(symbolizer);
	g_autoptr(Judge) judge = judge_new(false);
	g_autoptr(Ingest) ingest = ingest_new(sampler->binaries, "sample", MICROSECOND);

	for (struct record *record; (record = g_async_queue_pop(sampler->enriched)) != &last;
	     record_free(record)) {
		g_autoptr(Batch) batch = ingest_record(ingest, record);
		if (!batch || batch->is_warm_up || !span_length(batch->profile->window))
			continue;
		namer_name(namer, batch, kallsyms);
		judge_chunk(judge, batch->profile, batch->waits, batch->tasks);
		g_assert_true(store_append(sampler->store, batch->profile, clocks_read(), NULL));
	}
	return NULL;
}

static void pass_on(Sampler *sampler, void *record)
{
	g_atomic_int_inc(&sampler->pending);
	g_async_queue_push(sampler->taken, record);
}

static void end_chunk(Sampler *sampler, bool is_warm_up)
{
	struct swept_record *swept = RECORD_NEW(swept_record, RECORD_SWEPT, monotonic_ns(), 0);

	*swept = (struct swept_record){ swept->head, monotonic_ns() / MICROSECOND * MICROSECOND,
					.period_ns = PERIOD_NS, .ends_chunk = true,
					.is_warm_up = is_warm_up };
	pass_on(sampler, swept);
}

// A JIT's memory grows. Returns where the first thread's stack ends.
static uint64_t announce_mappings(Sampler *sampler)
{
	g_autoptr(GString) maps = read_proc(sampler->pid, "maps", 1 << 24);
	g_auto(GStrv) lines = g_strsplit(maps ? maps->str : "", "\n", -1);
	uint64_t top = 0;

	for (char **line = lines; *line && **line; line++) {
		char *rest;
		uint64_t start = g_ascii_strtoull(*line, &rest, 16),
			 end = g_ascii_strtoull(rest + 1, &rest, 16);
		top = strstr(*line, "[stack]") ? end : top;
		if (rest[3] != 'x' || !strstr(*line, " 00:00 0 ") || strchr(*line, '[') ||
		    !g_hash_table_add(sampler->mappings, g_strdup(*line)))
			continue;
		struct map_record *map = RECORD_NEW(map_record, RECORD_MAP, monotonic_ns(), 1);
		*map = (struct map_record){ map->head, sampler->pid, sampler->pid, start,
					    end - start };
		pass_on(sampler, map);
	}
	return top;
}

// Returns the syscall that it is in, or -1.
static int read_registers(pid_t tid, struct stack *stack)
{
	struct user_regs_struct r;

	ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &r, sizeof(r) });
#if MACHINE_IS_ARM64
	int syscall = -1;
	memcpy(stack->regs, &r, sizeof(stack->regs));
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS,
	       &(struct iovec){ &stack->bounds.thread_pointer, 8 });
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &(struct iovec){ &syscall, 4 });
	return syscall;
#else
	__u64 regs[] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
			 r.r9,	r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip };
	memcpy(stack->regs, regs, sizeof(regs));
	stack->bounds.thread_pointer = r.fs_base;
	return (int)r.orig_rax;
#endif
}

static struct event *copy_stack(Sampler *sampler, pid_t tid, uint64_t first_sp)
{
	struct stack stack = { .bounds = { .limit = STACK_BYTES_MAX, .first_sp = first_sp } };
	int syscall = read_registers(tid, &stack);
	bool has_walker = __atomic_load_n(&sampler->interpreter.walker, __ATOMIC_ACQUIRE);

	stack.bounds.sp = stack.regs[REG_SP];
	remote_choose(tid);
	copy_code(&stack, syscall);
	if (has_walker)
		find_lent_stack(&sampler->interpreter, stack.bounds.thread_pointer,
				&stack.bounds.lent);
	bool is_capped = plan_regions(stack.regions, &stack.bounds);
	struct event *event = RECORD_NEW(event, RECORD_CPU, monotonic_ns(),
					 sizeof(stack) + stack.regions[0].bytes +
						 stack.regions[1].bytes +
						 has_walker * sizeof(struct heap_stack));
	char *to = mempcpy(event + 1, &stack, sizeof(stack));
	for (int i = 0; i < 2; to += stack.regions[i++].bytes)
		remote_read(to, stack.regions[i].bytes, stack.regions[i].address);
	if (has_walker)
		walk_heap_stack(&sampler->interpreter, (struct heap_stack *)to, &stack);
	event->syscall = syscall;
	event->flags = EVENT_STACK | has_walker * EVENT_HEAP_STACK | is_capped * EVENT_CAPPED;
	return event;
}

static void sample_thread(Sampler *sampler, pid_t tid, uint64_t first_sp)
{
	g_autoptr(GString) name = read_proc(tid, "comm", NAME_BYTES);
	int status;

	if (!name || ptrace(PTRACE_SEIZE, tid, 0, 0))
		return;
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
		return;
	struct event *event = copy_stack(sampler, tid, first_sp);
	// It may have stopped for a signal of its own first.
	ptrace(PTRACE_DETACH, tid, 0, status >> 16 ? 0 : WSTOPSIG(status));
	event->weight_ns = PERIOD_NS;
	event->who = (struct identity){ tid, sampler->pid, .pid = sampler->pid, .tid = tid,
					.comm = "sampled" };
	g_strlcpy(event->who.thread, g_strchomp(name->str), NAME_BYTES);
	pass_on(sampler, event);
}

static bool is_running(pid_t tid)
{
	g_autoptr(GString) status = read_proc(tid, "stat", 256);

	return status && strstr(status->str, ") R ");
}

// It goes by counts and waits for the enricher, so that a busy machine only makes it slower.
static void sample_rounds(Sampler *sampler, int rounds, int most_pending)
{
	enum { SLEEPER_ROUNDS = 4 };
	g_autofree char *path = g_strdup_printf("/proc/%d/task", sampler->pid);

	while (rounds--) {
		g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
		uint64_t top = announce_mappings(sampler);
		for (const char *name; threads && (name = g_dir_read_name(threads));) {
			pid_t tid = (pid_t)g_ascii_strtoull(name, NULL, 10);
			if ((rounds + tid) % SLEEPER_ROUNDS == 0 || is_running(tid))
				sample_thread(sampler, tid, top);
		}
		do
			g_usleep(g_random_int_range(0, 2 * PERIOD_NS / MICROSECOND));
		while (g_atomic_int_get(&sampler->pending) > most_pending);
	}
}

static void allow_tracing(void *unused)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static pid_t start(char **command)
{
	GPid pid;
	int output;

	g_assert_true(g_spawn_async_with_pipes(
		NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, allow_tracing,
		NULL, &pid, NULL, &output, NULL, NULL));
	for (char c = 0; c != '\n'; putchar(c))
		g_assert_cmpint(read(output, &c, 1), ==, 1);
	return pid;
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[2], READER_ROLE)) {
		dup2(open("reader.log", O_WRONLY | O_CREAT | O_APPEND, 0644), STDERR_FILENO);
		damage = access("damage", F_OK) ? NULL : g_rand_new_with_seed(1);
	}
	run_if_worker(argc, argv);
	g_autoptr(Store) store = store_open(argv[1], STORE_RECORDING, NULL);
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(GAsyncQueue) taken = g_async_queue_new();
	g_autoptr(GAsyncQueue) enriched = g_async_queue_new();
	g_autoptr(GHashTable) mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							       NULL);
	Sampler sampler = { start(argv + 3), {}, taken, enriched, mappings, binaries, store };
	GThread *enricher = g_thread_new("enrich", enrich, &sampler);
	GThread *storer = g_thread_new("store", store_all, &sampler);

	// Until the runtime is known.
	sample_rounds(&sampler, 8, 0);
	end_chunk(&sampler, true);
	end_chunk(&sampler, false);
	for (int64_t left = g_ascii_strtoll(argv[2], NULL, 10); left > 0; left -= CHUNK_ROUNDS) {
		sample_rounds(&sampler, CHUNK_ROUNDS, 100);
		end_chunk(&sampler, false);
	}
	g_async_queue_push(taken, &last);
	g_thread_join(enricher);
	g_thread_join(storer);
	kill(sampler.pid, SIGKILL);
	return 0;
}
