#include "analysis/rank_causes.h"

#include "analysis/rank.h"
#include "classify/owner.h"
#include "model/job.h"

// So many findings are followed, whatever the limit, so that it does not change the first ones.
#define FOLLOWED_FINDINGS 64
#define VICTIMS_EACH 32

typedef struct {
	Ranking *ranking;
	const Profile *profile;
	Chains *chains;
	uint32_t
		*heads; // for each rank, that of the finding that it has joined; 0 if it is dropped
} Merger;

static bool is_mostly(const Finding *finding, uint64_t part)
{
	return 2 * part > finding->cost;
}

// Spread evenly over each finding's blocked time, so a long wait can be taken several times.
static GPtrArray **choose_victims(const Merger *merger, guint count)
{
	const Ranking *ranking = merger->ranking;
	GPtrArray **victims = g_new(GPtrArray *, count + 1);
	g_autofree uint64_t *passed = g_new0(uint64_t, count + 1);

	for (guint rank = 0; rank <= count; rank++)
		victims[rank] = g_ptr_array_new();
	for (guint i = 0; i < merger->profile->samples->len; i++) {
		Sample *sample = &g_array_index(merger->profile->samples, Sample, i);
		const Finding *finding = ranking_finding_of(ranking, i);
		if (!finding || finding->rank > count || !chain_can_begin_at(sample))
			continue;
		GPtrArray *chosen = victims[finding->rank];
		double step = (double)finding->causes.single_waits_ns / VICTIMS_EACH;
		passed[finding->rank] += ranking->tree->sample_costs[i];
		while ((chosen->len + 0.5) * step < (double)passed[finding->rank] &&
		       chosen->len < VICTIMS_EACH)
			g_ptr_array_add(chosen, sample);
	}
	return victims;
}

// What the finding says it waited on must be where its chain begins.
static void set_chain(const Merger *merger, Finding *finding, Chain *chain)
{
	finding->chain = chain;
	if (!chain)
		return;
	chain_extend(merger->chains, chain);
	finding->causes.typical = chain->victim;
	finding->causes.typical_kind = wait_kind(merger->profile->dict, chain->victim);
}

static void add_chains(Merger *merger, guint count)
{
	g_autofree GPtrArray **victims = choose_victims(merger, count);

	for (guint rank = 0; rank <= count; rank++) {
		Finding *finding = ranking_get(merger->ranking, rank);
		if (finding && is_mostly(finding, finding->cost_by_state[STATE_BLOCKED]))
			set_chain(merger, finding, chain_find(merger->chains, victims[rank]));
		g_ptr_array_unref(victims[rank]);
	}
}

// The finding that has most of the samples of the code that ran, or 0.
static uint32_t rank_of_running(const Merger *merger, const GPtrArray *ran)
{
	const GArray *samples = merger->profile->samples;
	g_autoptr(GHashTable) counts = idmap_new(NULL);

	for (guint i = 0; i < ran->len; i++) {
		uintptr_t index = ((uintptr_t)ran->pdata[i] - (uintptr_t)samples->data) /
				  sizeof(Sample);
		const Finding *finding = index < samples->len ?
						 ranking_finding_of(merger->ranking, index) :
						 NULL;
		if (!finding)
			continue;
		idmap_add(counts, finding->rank, 1);
		if (2 * idmap_get(counts, finding->rank) > ran->len)
			return finding->rank;
	}
	return 0;
}

static bool is_halted(WaitKind kind)
{
	return kind == WAIT_STOPPED || kind == WAIT_FROZEN;
}

// A limit holds a whole cgroup back wherever its threads are, and a stop or a collector a process.
// 0 for any other sample.
static uint64_t hold_key(const Profile *profile, const Sample *sample, WaitKind kind)
{
	const Thread *thread = dict_thread(profile->dict, sample ? sample->thread : 0);

	if (sample && (sample->flags & SAMPLE_THROTTLED || kind == WAIT_MEMORY))
		return hash_mix(1 + thread->labels[LABEL_CGROUP]);
	if (sample && (kind == WAIT_COLLECTION || kind == WAIT_SAFEPOINT ||
		       stack_collects_garbage(profile->dict, sample->stack)))
		return hash_mix(~thread->process_id);
	return sample && is_halted(kind) ? hash_mix(thread->process_id) : 0;
}

static uint64_t limit_key(const Profile *profile, const Finding *finding)
{
	return hold_key(profile, finding_typical(finding), finding->causes.typical_kind);
}

// Findings with the same key have one cause. A rank is below any place.
static uint64_t cause_key(const Merger *merger, const Finding *finding)
{
	const Chain *chain = finding->chain;
	const Sample *typical = finding_typical(finding);

	if (limit_key(merger->profile, finding))
		return limit_key(merger->profile, finding);
	if (!chain || chain->share < MOST_OF_COST)
		return typical && sample_is_blocked(typical) && !chain ?
			       chains_place(merger->chains, typical) :
			       finding->rank;
	Sample end = *chain_end(chain)->sample;
	end.stack = chain_end(chain)->stack;
	if (hold_key(merger->profile, &end, chain_end(chain)->kind))
		return hold_key(merger->profile, &end, chain_end(chain)->kind);
	// Each thread of a cycle is another one's cause.
	if (chain->is_cycle)
		return chains_place(merger->chains, &(Sample){ .thread = end.thread });
	const Finding *running = ranking_get(merger->ranking, rank_of_running(merger, chain->ran));
	return running ? limit_key(merger->profile, running) ?: running->rank :
			 chains_place(merger->chains, &end);
}

// A victim tells the whole story, and its cause only the end of it. Where a stopped thread
// stood says nothing, and of a pause only the thread that asked for it tells the reason. A task
// shows the code that waits, and its event loop's thread only that something does.
static double head_merit(const Finding *finding)
{
	if (finding->causes.typical_kind == WAIT_COLLECTION ||
	    (finding_is_of_tasks(finding) && finding->chain))
		return (double)finding->cost * VICTIM_PREFERENCE * VICTIM_PREFERENCE;
	return (double)finding->cost * (finding->chain ? VICTIM_PREFERENCE :
					is_halted(finding->causes.typical_kind) ? 0 :
										  1);
}

static void choose_heads(Merger *merger, guint count)
{
	g_autofree uint64_t *keys = g_new0(uint64_t, count + 1);

	for (guint rank = 1; rank <= count; rank++)
		keys[rank] = merger->heads[rank] ?
				     cause_key(merger, ranking_get(merger->ranking, rank)) :
				     0;
	for (guint rank = 1; rank <= count; rank++) {
		const Finding *head = NULL;
		bool has_victim = false;
		for (guint other = 1; keys[rank] && other <= count; other++) {
			const Finding *member = ranking_get(merger->ranking, other);
			if (keys[other] != keys[rank] || finding_is_unclear(member))
				continue;
			has_victim |= member->chain || limit_key(merger->profile, member);
			head = !head || head_merit(member) > head_merit(head) ? member : head;
		}
		if (has_victim && !finding_is_unclear(ranking_get(merger->ranking, rank)))
			merger->heads[rank] = head->rank;
	}
}

// It adds to the cost, but has no say in the path or the wakers.
static void join(const Tree *tree, Finding *head, const Finding *member)
{
	Joined joined = { member->process,
			  member->path->len ? finding_frame(tree, member, member->culprit) : 0,
			  member->causes.pid, member->cost };

	head->cost += member->cost;
	head->queued += member->cost;
	head->samples += member->samples;
	head->variance += member->variance;
	for (int state = 0; state < STATE_COUNT; state++)
		head->cost_by_state[state] += member->cost_by_state[state];
	head->causes.longest_wait_ns = MAX(head->causes.longest_wait_ns,
					   member->causes.longest_wait_ns);
	head->joined = head->joined ?: array_new(Joined);
	array_each(Joined, known, head->joined) {
		if (known->process == joined.process && known->frame == joined.frame) {
			known->cost += joined.cost;
			return;
		}
	}
	g_array_append_val(head->joined, joined);
}

static int by_cost(const void *left, const void *right)
{
	const Finding *a = left, *b = right;
	return COMPARE(b->cost, a->cost) ?: COMPARE(a->rank, b->rank);
}

static void cut_at(Ranking *ranking, size_t limit)
{
	for (size_t i = limit; i < ranking->findings->len; i++) {
		Finding *finding = &g_array_index(ranking->findings, Finding, i);
		finding->rank = i + 1;
		g_array_append_vals(ranking->omitted, finding, 1);
		*finding = (Finding){};
	}
	g_array_set_size(ranking->findings, MIN(ranking->findings->len, limit));
}

// Moves the findings that stand by themselves into new lists, and numbers them anew.
static void rearrange(Merger *merger, size_t limit)
{
	Ranking *ranking = merger->ranking;
	g_autoptr(GArray) all = g_steal_pointer(&ranking->findings);
	g_autofree uint32_t *new_ranks = g_new0(uint32_t, all->len + 1);

	ranking->findings = findings_new();
	array_each(Finding, finding, all) {
		if (merger->heads[finding->rank] != finding->rank)
			continue;
		g_array_append_vals(finding_is_unclear(finding) ? ranking->unclear :
								  ranking->findings,
				    finding, 1);
		*finding = (Finding){};
	}
	ranking->count -= all->len - ranking->findings->len;
	g_array_sort(ranking->findings, by_cost);
	cut_at(ranking, limit);
	for (guint i = 0; i < ranking->findings->len; i++) {
		Finding *finding = &g_array_index(ranking->findings, Finding, i);
		new_ranks[finding->rank] = i + 1;
		finding->rank = i + 1;
	}
	for (guint i = 0; i < ranking->unclear->len; i++)
		g_array_index(ranking->unclear, Finding, i).rank = i + 1;
	for (guint i = 0; i < ranking->tree->nodes->len; i++)
		ranking->node_ranks[i] = new_ranks[merger->heads[ranking->node_ranks[i]]];
}

static bool is_unasked_for(const Profile *profile, const Query *query, const Finding *finding)
{
	const Sample *typical = finding_typical(finding);

	return typical && thread_is_ours(profile->dict, typical->thread) && !query->pid &&
	       selector_is_empty(query->selector) && !profile_is_imported(profile) &&
	       job_state(profile->job) == JOB_NONE;
}

Ranking *rank_by_cause(const Tree *tree, const Query *query, size_t limit)
{
	Ranking *ranking = rank_findings(tree, limit + FOLLOWED_FINDINGS);
	guint count = MIN(ranking->findings->len, FOLLOWED_FINDINGS);
	g_autoptr(Chains) chains = chains_new(tree->profile);
	g_autofree uint32_t *heads = g_new0(uint32_t, ranking->findings->len + 1);
	Merger merger = { ranking, tree->profile, chains, heads };

	array_each(const Finding, finding, ranking->findings)
		heads[finding->rank] = is_unasked_for(tree->profile, query, finding) ?
					       0 :
					       finding->rank;
	add_chains(&merger, count);
	// With --idle, whoever asks wants each wait as it is.
	if (!query->idle)
		choose_heads(&merger, count);
	array_each(const Finding, finding, ranking->findings)
		if (heads[finding->rank] && heads[finding->rank] != finding->rank)
			join(tree, ranking_get(ranking, heads[finding->rank]), finding);
	rearrange(&merger, limit);
	return ranking;
}
