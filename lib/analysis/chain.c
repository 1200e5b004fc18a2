#include "analysis/chain.h"

#include "abi/waited.h"
#include "analysis/task_blockers.h"
#include "analysis/thresholds.h"
#include "analysis/timelines.h"
#include "classify/namesakes.h"
#include "classify/owner.h"

#define MAX_HOPS 8
// Through a queue for one lock, which makes no hops of its own.
#define MAX_STEPS 48

struct Chains {
	const Dict *dict;
	Span window;
	Timelines *timelines;
	Owners *owners;
	WaitKinds *kinds;
	GHashTable *owns; // ID(stack) to the part that ends in own code
};

Chains *chains_new(const Profile *profile)
{
	Chains chains = { profile->dict,
			  profile->window,
			  timelines_new(profile),
			  owners_new(profile->dict),
			  wait_kinds_new(profile->dict),
			  idmap_new(NULL) };
	return g_memdup2(&chains, sizeof(chains));
}

void chains_free(Chains *chains)
{
	timelines_free(chains->timelines);
	owners_free(chains->owners);
	wait_kinds_free(chains->kinds);
	g_hash_table_unref(chains->owns);
	g_free(chains);
}

void chain_free(Chain *chain)
{
	g_array_unref(chain->hops);
	g_ptr_array_unref(chain->ran);
	g_free(chain);
}

static uint32_t own_part(Chains *chains, uint32_t stack)
{
	if (!idmap_get(chains->owns, stack))
		idmap_add(chains->owns, stack, owners_find_waiter(chains->owners, stack));
	return idmap_get(chains->owns, stack);
}

static uint32_t function_of(const Dict *dict, uint32_t stack)
{
	return function_number(dict, dict_stack(dict, stack)->frame);
}

static uint64_t program_of(const Dict *dict, const Sample *sample)
{
	return (uint64_t)(dict_thread(dict, sample->thread)->labels[LABEL_COMM] + 1) << 32;
}

uint64_t chains_place(Chains *chains, const Sample *sample)
{
	return program_of(chains->dict, sample) |
	       function_of(chains->dict, own_part(chains, sample->stack));
}

// All the code that a program runs is one thing to do, and each way to wait is another.
static uint64_t doing_of(Chains *chains, const Sample *sample)
{
	if (!sample_is_blocked(sample))
		return program_of(chains->dict, sample) | sample->kind;
	return hash_mix(chains_place(chains, sample)) + wait_kinds_get(chains->kinds, sample);
}

// Some runtimes await a child's signal in a futex.
static bool was_interrupted(Chains *chains, const Sample *sample)
{
	return sample_was_interrupted(chains->dict, sample) &&
	       !timelines_has_made(chains->timelines, dict_thread(chains->dict, sample->thread),
				   sample->peer.id);
}

// A timer, a disk or a signal that ends a wait is not what that waited for.
static bool leads_on(Chains *chains, const Sample *sample)
{
	if (!sample_is_blocked(sample) || was_interrupted(chains, sample))
		return false;
	WaitKind kind = wait_kinds_get(chains->kinds, sample);

	if (sample->flags & SAMPLE_UNINTERRUPTIBLE)
		return kind == WAIT_LOCK || kind == WAIT_CHILD;
	return kind != WAIT_SLEEP && kind != WAIT_DISK && kind != WAIT_STOPPED &&
	       kind != WAIT_FROZEN;
}

// A database's processes share locks that name no holder. One that has been in a session or at work
// since before the wait can hold it. Returns that one's id if there is no other, or else 0.
static uint64_t find_only_session(Chains *chains, const Sample *wait, Span span)
{
	const Thread *victim = dict_thread(chains->dict, wait->thread);
	g_autoptr(GArray) overlaps = array_new(Overlap);
	uint64_t only = 0;

	timelines_of_namesakes(chains->timelines, victim,
			       (Span){ MAX(span.start_ns, span.end_ns - SHORT_WAIT_REACH_NS),
				       span.end_ns },
			       overlaps);
	array_each(const Overlap, overlap, overlaps) {
		const Sample *other = overlap->sample;
		const Thread *thread = dict_thread(chains->dict, other->thread);
		bool is_out = other->kind == SAMPLE_BLOCKED &&
			      (other->flags & SAMPLE_IDLE ?
				       other->target != TARGET_CLIENT :
				       wait_kinds_get(chains->kinds, other) == WAIT_LOCK);
		if (is_out || thread->pid == victim->pid || thread->start_ns > span.start_ns ||
		    thread->labels[LABEL_CGROUP] != victim->labels[LABEL_CGROUP] ||
		    2 * overlap->ns < SHORT_WAIT_REACH_NS)
			continue;
		if (only && only != thread->id)
			return 0;
		only = thread->id;
	}
	return only;
}

static bool awaits_other_session(Chains *chains, const Sample *wait)
{
	const Thread *thread = dict_thread(chains->dict, wait->thread);

	return wait->flags & SAMPLE_OPEN && wait->reason == REASON_IN_REQUEST &&
	       thread->pid == thread->tid && wait_kinds_get(chains->kinds, wait) == WAIT_LOCK;
}

// A server's threads all rest while a task of its holds the request.
static void add_busy_tasks(Chains *chains, uint32_t pid, Span span, GArray *overlaps)
{
	g_autoptr(GArray) tasks = array_new(Overlap);

	timelines_of_tasks(chains->timelines, pid, span, tasks);
	array_each(const Overlap, task, tasks)
		if (!(task->sample->flags & SAMPLE_IDLE))
			g_array_append_vals(overlaps, task, 1);
}

static void find_overlaps(Chains *chains, const Sample *wait, Span span, GArray *overlaps)
{
	g_array_set_size(overlaps, 0);
	if (wait->kind == SAMPLE_TASK && wait->target != TARGET_SERVER)
		task_blockers_find(chains->timelines, chains->dict, chains->owners, chains->kinds,
				   wait, span, overlaps);
	else if (wait->peer.id || wait->peer.tid || wait->peer.pid)
		timelines_of_peer(chains->timelines, wait->peer, span, overlaps);
	else if (awaits_other_session(chains, wait))
		timelines_of_peer(chains->timelines,
				  (SamplePeer){ find_only_session(chains, wait, span) }, span,
				  overlaps);
	else if (wait_kinds_get(chains->kinds, wait) == WAIT_CHILD && wait->syscall &&
		 !g_str_equal(dict_string(chains->dict, wait->syscall), "futex"))
		timelines_of_children(chains->timelines, dict_thread(chains->dict, wait->thread),
				      span, overlaps);
	if (wait->target == TARGET_SERVER && wait->peer.pid)
		add_busy_tasks(chains, wait->peer.pid, span, overlaps);
}

// The largest part of what took the most time, or NULL. A wait for work explains little, and wins
// only if there is hardly anything else.
static const Overlap *choose_overlap(Chains *chains, const GArray *overlaps, uint64_t skipped)
{
	g_autoptr(GHashTable) sums = idmap_new(NULL);
	uint64_t best = 0, best_ns = 0;
	const Overlap *chosen = NULL;

	array_each(const Overlap, overlap, overlaps) {
		uint64_t doing = doing_of(chains, overlap->sample);
		double worth = overlap->sample->flags & SAMPLE_IDLE ? IDLE_HOP_WORTH : 1;
		if (doing == skipped)
			continue;
		// Of the idle threads of a process, the one that listens says most.
		if (overlap->sample->flags & SAMPLE_IDLE && !overlap->sample->target)
			worth *= IDLE_HOP_WORTH;
		uint64_t ns = (uint64_t)(worth * (double)overlap->ns) + 1;
		// Nor do many spare ones add up to more.
		idmap_add(sums, doing,
			  worth < IDLE_HOP_WORTH ? ns - MIN(ns, idmap_get(sums, doing)) : ns);
		if (idmap_get(sums, doing) > best_ns)
			best_ns = idmap_get(sums, best = doing);
	}
	array_each(const Overlap, overlap, overlaps)
		if (doing_of(chains, overlap->sample) == best &&
		    (!chosen || overlap->ns > chosen->ns))
			chosen = overlap;
	return chosen;
}

static Span whole_span(const Sample *last)
{
	if (last->kind == SAMPLE_TASK)
		return (Span){ last->time_ns, sample_end(last) };
	if (last->flags & SAMPLE_SPAN)
		return (Span){ last->time_ns - (int64_t)last->waited_ns, sample_end(last) };
	return (Span){ last->time_ns - SHORT_WAIT_REACH_NS, last->time_ns + SHORT_WAIT_REACH_NS };
}

// The part that knows how the wait ended, past any timeouts. Sets span to the whole of it.
static const Sample *find_end(Chains *chains, const Sample *sample, Span *span)
{
	const Sample *last = timelines_last_part(chains->timelines, sample, false);

	// Whoever kills a deadlocked process is not its cause, but until then its owner was known.
	if (last != sample && was_interrupted(chains, last))
		last = timelines_last_part(chains->timelines, sample, true);
	*span = whole_span(last);
	for (int tries = 0; tries < MAX_STEPS && last->flags & SAMPLE_BY_INTERRUPT &&
			    last->flags & SAMPLE_SPAN && leads_on(chains, last);
	     tries++) {
		const Sample *next = timelines_next_wait(chains->timelines, last, RETRY_NS);
		if (!next || doing_of(chains, next) != doing_of(chains, last))
			break;
		last = timelines_last_part(chains->timelines, next, false);
		span->end_ns = sample_end(last);
	}
	return last;
}

// One victim's way to the cause.
typedef struct {
	Chains *chains;
	Chain *chain;
	GHashTable *passed; // the waits that were never released, for cycles
	GArray *overlaps;
	const Sample *wait;
	Span span;
} Walk;

// Many idle threads of a process would outweigh the one that works.
static void drop_idle(Walk *walk)
{
	guint kept = 0;
	int64_t busy_ns = 0;

	array_each(const Overlap, overlap, walk->overlaps)
		busy_ns += overlap->sample->flags & SAMPLE_IDLE ? 0 : overlap->ns;
	if ((walk->wait->flags & SAMPLE_SPAN || walk->wait->kind == SAMPLE_TASK) &&
	    (double)busy_ns < IDLE_HOP_WORTH * (double)span_length(walk->span))
		return;
	array_each(const Overlap, overlap, walk->overlaps)
		if (!(overlap->sample->flags & SAMPLE_IDLE))
			g_array_index(walk->overlaps, Overlap, kept++) = *overlap;
	g_array_set_size(walk->overlaps, kept);
}

static void add_hop(Walk *walk, const Sample *sample)
{
	Chains *chains = walk->chains;
	Hop hop = { sample, sample->stack, own_part(chains, sample->stack),
		    sample_is_blocked(sample) ? wait_kinds_get(chains->kinds, sample) : 0 };

	g_array_append_val(walk->chain->hops, hop);
	array_each(const Overlap, overlap, walk->overlaps)
		if (!sample_is_blocked(sample) &&
		    doing_of(chains, overlap->sample) == doing_of(chains, sample))
			g_ptr_array_add(walk->chain->ran, (void *)overlap->sample);
}

// What a thread did around a short wait need not be what it did during it. Within a process, the
// waker's own stack says more.
static bool can_follow(const Walk *walk)
{
	const Sample *wait = walk->wait;

	return leads_on(walk->chains, wait) &&
	       (wait->flags & SAMPLE_SPAN || wait->kind == SAMPLE_TASK ||
		wait->peer.pid != dict_thread(walk->chains->dict, wait->thread)->pid);
}

// One that a signal or a timeout has cut short has its lock's holder, and no waker.
static bool was_never_released(const Sample *wait)
{
	return wait->flags & SAMPLE_OPEN || (wait->flags & SAMPLE_SPAN && sample_lock_holder(wait));
}

// Returns whether the chain goes on.
static bool take_step(Walk *walk, bool may_queue)
{
	Chains *chains = walk->chains;
	uint64_t queue = doing_of(chains, walk->wait);

	if (!can_follow(walk))
		return false;
	find_overlaps(chains, walk->wait, walk->span, walk->overlaps);
	drop_idle(walk);
	const Overlap *overlap = choose_overlap(chains, walk->overlaps, may_queue ? 0 : queue);
	if (!overlap)
		return false;
	Span whole;
	const Sample *next = find_end(chains, overlap->sample, &whole);
	if ((was_never_released(next) || next->kind == SAMPLE_TASK) &&
	    !g_hash_table_add(walk->passed, (void *)next)) {
		// Tasks that keep changing places can be on both sides.
		walk->chain->is_cycle = next->kind != SAMPLE_TASK ||
					(next->peer.stack &&
					 next->age_ms * MILLISECOND >= MIN_NOTABLE_WAIT_NS);
		return false;
	}
	bool is_in_line = doing_of(chains, next) == queue && next->peer.id &&
			  leads_on(chains, next) && next->flags & SAMPLE_SPAN;
	if (!is_in_line && doing_of(chains, next) == queue && !(next->flags & SAMPLE_OPEN))
		return may_queue && take_step(walk, false);
	if (!is_in_line)
		add_hop(walk, next);
	walk->chain->is_unseen = next->flags & SAMPLE_IDLE && walk->wait->target == TARGET_SERVER;
	walk->wait = next;
	walk->span = span_clip(whole, walk->span);
	return !walk->chain->is_unseen &&
	       (!(next->flags & SAMPLE_IDLE) || next->target == TARGET_CLIENT ||
		next->kind == SAMPLE_TASK || wait_kinds_get(chains->kinds, next) == WAIT_CHILD);
}

static Chain *follow(Chains *chains, const Sample *victim)
{
	g_autoptr(GHashTable) passed = idmap_new(NULL);
	g_autoptr(GArray) overlaps = array_new(Overlap);
	Chain *chain = g_memdup2(&(Chain){ .hops = array_new(Hop), .ran = g_ptr_array_new() },
				 sizeof(Chain));
	Walk walk = { chains, chain, passed, overlaps };

	chain->victim = walk.wait = find_end(chains, victim, &walk.span);
	g_hash_table_add(passed, (void *)walk.wait);
	for (int step = 0; step < MAX_STEPS + MAX_HOPS && chain->hops->len < MAX_HOPS; step++)
		if (!take_step(&walk, step < MAX_STEPS))
			break;
	if (!chain->hops->len)
		g_clear_pointer(&chain, chain_free);
	return chain;
}

// The deepest call that most of the samples are in, whatever their lines.
static uint32_t shared_stack(const Dict *dict, const GPtrArray *samples)
{
	g_autoptr(GHashTable) counts = idmap_new(NULL);
	g_autoptr(GArray) path = array_new(uint32_t);
	uint32_t best = ((const Sample *)samples->pdata[0])->stack, best_depth = 0;

	for (guint i = 0; i < samples->len; i++) {
		uint64_t hash = 0;
		g_array_set_size(path, 0);
		for (uint32_t at = ((const Sample *)samples->pdata[i])->stack; at;
		     at = dict_stack(dict, at)->parent)
			g_array_append_val(path, at);
		for (guint depth = 1; depth <= path->len; depth++) {
			uint32_t at = g_array_index(path, uint32_t, path->len - depth);
			idmap_add(counts, hash = hash_mix(hash + function_of(dict, at) + 1), 1);
			if (depth > best_depth &&
			    (double)idmap_get(counts, hash) >= MOST_OF_COST * samples->len) {
				best = at;
				best_depth = depth;
			}
		}
	}
	return best;
}

static uint64_t end_key(Chains *chains, const Chain *chain)
{
	return doing_of(chains, chain_end(chain)->sample);
}

// Its waker is known, but not what that did.
static bool is_mostly_before(Span window, const Sample *wait)
{
	Span span = whole_span(wait);

	return wait->peer.id && wait->flags & SAMPLE_SPAN &&
	       window.start_ns - span.start_ns > span.end_ns - window.start_ns;
}

// A wait that is still open at the window's end has no waker yet, but others at its place had one.
static bool is_unfinished(Chains *chains, const Chain *chain)
{
	const Sample *end = chain_end(chain)->sample;

	return (end->flags & SAMPLE_OPEN || is_mostly_before(chains->window, end)) &&
	       !chain->is_cycle && !chain->is_unseen && leads_on(chains, end);
}

static bool passes(Chains *chains, const Chain *chain, uint64_t doing)
{
	for (guint i = 0; i + 1 < chain->hops->len; i++)
		if (doing_of(chains, g_array_index(chain->hops, Hop, i).sample) == doing)
			return true;
	return false;
}

// The end of a chain that goes on from where this one stops, or else its own.
static uint64_t furthest_key(Chains *chains, const GPtrArray *found, const Chain *chain)
{
	for (guint i = 0; is_unfinished(chains, chain) && i < found->len; i++)
		if (passes(chains, found->pdata[i], end_key(chains, chain)))
			return end_key(chains, found->pdata[i]);
	return end_key(chains, chain);
}

// The shortest of those that end there, with all the samples that they found running.
static Chain *take_best(Chains *chains, GPtrArray *found, uint64_t key)
{
	g_autoptr(GPtrArray) ran = g_ptr_array_new();
	Chain *best = NULL;

	for (guint i = 0; i < found->len; i++) {
		Chain *chain = found->pdata[i];
		if (end_key(chains, chain) != key)
			continue;
		g_ptr_array_extend(ran, chain->ran, NULL, NULL);
		best = !best || chain->hops->len < best->hops->len ? chain : best;
	}
	guint index = 0;
	g_ptr_array_find(found, best, &index);
	best = g_ptr_array_steal_index_fast(found, index);
	g_ptr_array_unref(best->ran);
	best->ran = g_steal_pointer(&ran);
	if (best->ran->len) {
		Hop *end = &g_array_index(best->hops, Hop, best->hops->len - 1);
		end->stack = shared_stack(chains->dict, best->ran);
		end->own = owners_find_own(chains->owners, end->stack);
	}
	return best;
}

// Any number can stand behind a holder that is not known, and they say nothing against the others.
static bool awaits_unknown_holder(Chains *chains, const Sample *victim)
{
	Span whole;
	const Sample *end = find_end(chains, victim, &whole);

	return end->flags & SAMPLE_OPEN && wait_kinds_get(chains->kinds, end) == WAIT_LOCK &&
	       !end->peer.pid && !end->peer.tid;
}

Chain *chain_find(Chains *chains, const GPtrArray *victims)
{
	guint tried = 0;
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)chain_free);
	g_autoptr(GHashTable) counts = idmap_new(NULL);

	for (guint i = 0; i < victims->len; i++) {
		Chain *chain = follow(chains, victims->pdata[i]);
		if (chain)
			g_ptr_array_add(found, chain);
		tried += chain || !awaits_unknown_holder(chains, victims->pdata[i]);
	}
	for (guint i = 0; i < found->len; i++)
		idmap_add(counts, furthest_key(chains, found, found->pdata[i]), 1);
	if (!found->len || found->len < MIN_FOLLOWED_SHARE * tried)
		return NULL;
	g_autoptr(GList) keys = idmap_by_value(counts);
	uint64_t key = GPOINTER_TO_SIZE(keys->data);
	double share = (double)idmap_get(counts, key) / found->len;
	if (share < MIN_CHAIN_SHARE)
		return NULL;
	Chain *best = take_best(chains, found, key);
	best->share = share;
	return best;
}

void chain_extend(Chains *chains, Chain *chain)
{
	const Sample *end = chain_end(chain)->sample;
	g_autoptr(GArray) overlaps = array_new(Overlap);
	g_autoptr(GPtrArray) others = g_ptr_array_new();

	if (chain->is_cycle || chain->is_unseen || !leads_on(chains, end))
		return;
	timelines_of_peer(chains->timelines,
			  (SamplePeer){ dict_thread(chains->dict, end->thread)->id },
			  chains->window, overlaps);
	array_each(const Overlap, overlap, overlaps)
		if (overlap->sample != end && !(overlap->sample->flags & SAMPLE_IDLE) &&
		    doing_of(chains, overlap->sample) == doing_of(chains, end) &&
		    others->len < MAX_STEPS)
			g_ptr_array_add(others, (void *)overlap->sample);
	Chain *rest = chain_find(chains, others);
	if (!rest)
		return;
	if (chain->hops->len + rest->hops->len <= MAX_HOPS &&
	    !passes(chains, chain, end_key(chains, rest)) &&
	    end_key(chains, rest) != doing_of(chains, chain->victim)) {
		g_array_append_vals(chain->hops, rest->hops->data, rest->hops->len);
		g_ptr_array_extend(chain->ran, rest->ran, NULL, NULL);
		chain->is_cycle = rest->is_cycle;
		chain->is_unseen = rest->is_unseen;
	}
	chain_free(rest);
}
