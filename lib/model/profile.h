// The one sample model: a chunk fresh from capture and the answer to a query are both a Profile.
#pragma once
#include "model/facts.h"
#include "model/metric.h"

typedef enum { STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED, STATE_COUNT } ThreadState;

// Stored as numbers: only ever add at the end. The first three equal ThreadState.
typedef enum {
	SAMPLE_CPU,
	SAMPLE_RUNNABLE,
	SAMPLE_BLOCKED,
	SAMPLE_SPAWN, // weighs 1
	SAMPLE_POINT, // weighs nothing; only says where the thread was
	SAMPLE_EXTRA, // weighs so many of its metric's unit
	// Parked goroutines or coroutines of its thread's process. Always a SAMPLE_SUM, so their
	// number is its weight over its length.
	SAMPLE_TASK,
	SAMPLE_KINDS,
} SampleKind;

enum {
	SAMPLE_SPAN = 1 << 0, // lasted from time_ns for weight; otherwise weight is an estimate
	SAMPLE_CONTINUES = 1 << 1, // a later part of a wait
	SAMPLE_OPEN = 1 << 2,	   // the wait went on after this part
	SAMPLE_AT_LEAST = 1 << 3,  // the wait began before capture did
	SAMPLE_SOFTIRQ = 1 << 4,
	SAMPLE_UNINTERRUPTIBLE = 1 << 5,
	SAMPLE_CAPPED = 1 << 6,		  // truncated because the stack was too large
	SAMPLE_BROKEN = 1 << 7,		  // truncated because unwinding failed
	SAMPLE_STACKLESS = 1 << 8,	  // the stack is a marker
	SAMPLE_JOIN = 1 << 9,		  // waiting for a thread to end
	SAMPLE_LOST = 1 << 10,		  // stands for samples that were dropped
	SAMPLE_UNKNOWN_RUNTIME = 1 << 11, // of an interpreter whose version we cannot read
	SAMPLE_SUM = 1 << 12,		  // of count samples, spread over waited_ns from time_ns on
	SAMPLE_ROLLED = 1 << 13,       // from a rollup, whose runs are stored rather than inferred
	SAMPLE_THROTTLED = 1 << 14,    // a cgroup's CPU quota held it back
	SAMPLE_BY_INTERRUPT = 1 << 16, // which ended the wait
	SAMPLE_OWN_PEER = 1 << 17,     // the peer belongs to the same user
	SAMPLE_HAS_OBJECT = 1 << 18,
	SAMPLE_AFTER_UNKNOWN_WAIT = 1 << 19, // so its frames may be new calls
	SAMPLE_TIMER = 1 << 20,		     // in a poll or select of no descriptors
	SAMPLE_ASTRAY = 1 << 21,	     // broken although the last frame had a rule
	SAMPLE_PARTIAL_SCRIPT = 1 << 22,     // lacks interpreted frames, or their names
	SAMPLE_OTHER_END = 1 << 23, // the peer did not end the wait, but is at its other end
	SAMPLE_SAID_IDLE = 1 << 29, // by the file that it was imported from
	SAMPLE_SAID_BUSY = 1 << 30,
	// Set by idle_mark(), and never stored.
	SAMPLE_IDLE = 1 << 15,
	SAMPLE_UNCLEAR = 1 << 27,
	SAMPLE_BY_RULE = 1 << 28, // a user's, or its file's word
};

#define SAMPLE_MARKS (SAMPLE_IDLE | SAMPLE_UNCLEAR | SAMPLE_BY_RULE)
#define SAMPLE_TRUNCATED (SAMPLE_CAPPED | SAMPLE_BROKEN)
#define SAMPLE_INCOMPLETE (SAMPLE_TRUNCATED | SAMPLE_STACKLESS)

// The other party: the thread that a spawn made; for the last part of a wait, the one that woke it
// or had its CPU; for an open wait, the one that holds its lock or is at its other end; for tasks,
// that process, or the stack of the task that they wait for. Any of this can be unknown, and 0.
typedef struct {
	SAMPLE_FACTS(FACT_SKIP, FACT_FIELD)
} SamplePeer;

#define PEER_IDLE_CPU "[idle CPU]"
#define PEER_HYPERVISOR "[hypervisor]"
#define PEER_STRANGER "[not recorded]"

typedef struct {
	int64_t time_ns;
	uint64_t weight;    // nanoseconds, 1 for a spawn, or in an extra metric's unit
	uint64_t waited_ns; // for a later part of a wait, how long that had lasted before
	SAMPLE_FACTS(FACT_FIELD, FACT_SKIP)
	SamplePeer peer;
	uint32_t thread, stack;
	uint32_t threshold_us; // waits shorter than this were sampled
	uint32_t kept; // frames beyond so many were called anew since the last sample; 0 if unknown
	uint32_t count;	   // for a sum
	uint32_t noise_us; // for a sum: the standard deviation of its weight
	uint32_t flags;
	uint16_t cpu, kind;
	uint32_t metric; // for SAMPLE_EXTRA
} Sample;

// For a sample whose source does not say. A sum has no CPU either, whatever its field holds.
#define CPU_UNKNOWN UINT16_MAX

// Where a CPU of the recorded host is. Those with one socket and core share that core.
typedef struct {
	uint32_t cpu, socket, core;
} CpuPlace;

typedef struct {
	int64_t start_ns, end_ns;
} Span;

// A thread's exact time in each state.
typedef struct {
	Span span;
	uint64_t ns[STATE_COUNT];
	uint32_t thread;
} Account;

typedef struct {
	int64_t time_ns;
	uint32_t thread;
	uint32_t status; // as wait(2) reports it
} Exit;

// Bucket 0 is below 96 ns; then two for each power of two, the last without an end.
#define LATENCY_BUCKETS 64

typedef struct {
	uint64_t total_ns, max_ns;
	uint32_t count, errors;
	uint32_t buckets[LATENCY_BUCKETS];
} CallCounts;

// The calls of one syscall by one thread that returned within span.
typedef struct {
	Span span;
	uint32_t thread, name;
	CallCounts counts;
} Calls;

enum { CONSERVATIVE, AGGRESSIVE, ESTIMATES };

enum {
	RUN_CUT = 1 << 0,	  // its end was not seen
	RUN_AT_START = 1 << 1,	  // it was open at the thread's first event
	RUN_AT_END = 1 << 2,	  // and at its last
	RUN_IDLE = 1 << 3,	  // it waited for work
	RUN_SUM = 1 << 4,	  // stands for count runs of about that length, at no known time
	RUN_MAY_BE_MANY = 1 << 5, // most of it is SAMPLE_AFTER_UNKNOWN_WAIT
	RUN_MAY_BE_JOINED =
		1 << 6, // nothing would have shown where one call ended and the next began
};

// A stretch of time for which a function stayed on a thread's stack.
typedef struct {
	int64_t start_ns;
	uint64_t ns[ESTIMATES];
	uint32_t thread, count, flags;
	uint32_t stack; // down to that function
} Run;

typedef struct {
	Run run;
	Span span; // of the rollup that holds it
} StoredRun;

typedef enum {
	LOSS_RING_FULL,
	LOSS_OVER_BUDGET,
	LOSS_NO_STORAGE,
	LOSS_MISSED_SWITCH,
	LOSS_SYSCALL_TABLE,
	LOSS_MAPPINGS,
	LOSS_NESTED_HOOK,
	LOSS_STORE,
	LOSS_SWEEP,
	LOSS_TASKS,
	LOSS_OTHER, // a cause that only a later release knows
	LOSS_COUNT,
} Loss;

typedef struct {
	const char *name, *what, *remedy;
} LossCause;

extern const LossCause loss_causes[LOSS_COUNT];

typedef struct {
	Dict *dict;
	Span window;
	uint64_t period_ns; // between on-CPU samples
	GArray *samples;    // Sample, in no order
	GArray *accounts;   // Account
	GArray *exits;	    // Exit
	GArray *calls;	    // Calls
	GArray *counted;    // Span: when syscalls were being counted
	GArray *runs;	    // StoredRun, for the samples that are SAMPLE_ROLLED
	uint64_t lost[LOSS_COUNT];
	GPtrArray *notes; // sentences for the reader
	GArray *metrics;  // MetricInfo; see profile_add_metric()
	GArray *cpus;	  // CpuPlace; empty if the topology is unknown

	// Only in the answer to a query.
	GArray *gaps;		  // Span: parts of the window when nothing was captured
	GArray *others;		  // Sample: of threads that were not selected, for chains
	GHashTable *spawn_stacks; // ID(thread id) to its parent's stack
	int64_t resolution_ns;	  // of the coarsest rollup that was used, or 0
	bool own_only;		  // other users' threads were left out
	struct Job *job;	  // see job.h
} Profile;

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

// Roughly proportional to the memory and time that it takes.
size_t profile_rows(const Profile *profile);

// Adds the note unless it is there already.
void profile_note(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Adds span at the end of spans, joined to the last one if they touch.
void spans_add(GArray *spans, Span span);
void spans_sort(GArray *spans);
// Adds to gaps the parts of the window that none of covered has. Sorts those.
void spans_find_gaps(GArray *covered, Span window, GArray *gaps);
int64_t spans_length(const GArray *spans);

static inline int64_t span_length(Span span)
{
	return MAX(span.end_ns - span.start_ns, 0);
}

static inline Span span_clip(Span span, Span to)
{
	return (Span){ MAX(span.start_ns, to.start_ns), MIN(span.end_ns, to.end_ns) };
}

static inline Span span_join(Span a, Span b)
{
	return (Span){ MIN(a.start_ns, b.start_ns), MAX(a.end_ns, b.end_ns) };
}

static inline Span span_shift(Span span, int64_t by_ns)
{
	return (Span){ span.start_ns + by_ns, span.end_ns + by_ns };
}

static inline bool span_holds(Span span, int64_t time_ns)
{
	return time_ns >= span.start_ns && time_ns < span.end_ns;
}

// Of a thread or of tasks.
static inline bool sample_is_blocked(const Sample *sample)
{
	return sample->kind == SAMPLE_BLOCKED || sample->kind == SAMPLE_TASK;
}

// The tid that held its lock while the wait was under way, or 0. A waker, which the last part of a
// wait has in the same field, has an id too.
static inline uint32_t sample_lock_holder(const Sample *sample)
{
	return sample->peer.id || sample->flags & SAMPLE_OTHER_END ? 0 : sample->peer.tid;
}

// STATE_COUNT for a sample that is no time.
static inline ThreadState sample_state(const Sample *sample)
{
	return sample->kind == SAMPLE_TASK ? STATE_BLOCKED : MIN(sample->kind, STATE_COUNT);
}

static inline int64_t sample_end(const Sample *sample)
{
	return sample->time_ns + (int64_t)(sample->flags & SAMPLE_SPAN ? sample->weight :
					   sample->flags & SAMPLE_SUM  ? sample->waited_ns :
									 0);
}

// Makes all its references but its thread's lead into the map's target.
void sample_map(Sample *sample, DictMap *map);
// The same for its strings alone.
void sample_map_strings(Sample *sample, DictMap *map);
// The index in known (FactValues) of its facts that have the flag, as they are in the map's target.
// map may be NULL.
uint32_t sample_intern_facts(const Sample *sample, unsigned flag, DictMap *map, Intern *known);
void sample_set_facts(Sample *sample, const FactValues *facts);

// How many samples it stands for.
static inline uint32_t sample_count(const Sample *sample)
{
	return sample->flags & SAMPLE_SUM ? sample->count : 1;
}

// Of its weight, from sampling.
double sample_variance(const Sample *sample);

// Each cuts its item down to the window and returns whether anything is left. What adjacent
// windows keep adds up to the whole.
bool sample_clip(Sample *sample, Span window);
bool account_clip(Account *account, Span window);
bool run_clip(StoredRun *stored, Span window);

extern const char *const state_names[STATE_COUNT];

bool metric_counts(Metric metric, const Sample *sample);

// Lists the metric, unless it is there already. Fails past MAX_METRICS, or if its unit differs.
bool profile_add_metric(Profile *profile, const MetricInfo *info, GError **err);
// The name and unit of a built-in or listed one.
MetricInfo profile_metric(const Profile *profile, Metric metric);
Metric profile_default_metric(const Profile *profile);
// Only an imported one names a default metric.
bool profile_is_imported(const Profile *profile);
// Whether it was added, unlike one that is built in or made of others.
bool profile_lists(const Profile *profile, Metric metric);
bool profile_offers(const Profile *profile, Metric metric);
// All that it offers, as MetricInfo, the built-in ones first. Caller frees.
GArray *profile_metrics(const Profile *profile);

// Adds the other's metrics, and its topology if this has none.
void profile_inherit(Profile *profile, const Profile *other);
