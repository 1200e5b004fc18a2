#include "analysis/causes.h"

#include "classify/namesakes.h"
#include "classify/owner.h"

// One finding's, while its samples are added.
typedef struct {
	GHashTable *pids, *syscalls; // to cost
	uint64_t kinds[WAIT_KINDS];
	GHashTable *wakers, *rivals; // to the Party's place, from 1
	GHashTable *alike;	     // to cost, of samples with one state, reason and target
	const Sample *typical[SAMPLE_KINDS];
	uint64_t typical_ns[SAMPLE_KINDS], by_kind[SAMPLE_KINDS];
} CauseSums;

typedef struct {
	const Profile *profile;
	Owners *owners;
	WaitKinds *kinds;
} Finder;

static void add_party(Finder *finder, GArray *parties, GHashTable *places, const Sample *sample,
		      uint64_t ns)
{
	const Dict *dict = finder->profile->dict;
	uint32_t own = owners_find_own(finder->owners, sample->peer.stack);
	uint64_t key = (uint64_t)sample->peer.name << 32 |
		       function_number(dict, dict_stack(dict, own)->frame);

	if (!idmap_get(places, key))
		idmap_add(places, key, parties->len + 1);
	Party *party = array_slot(parties, Party, idmap_get(places, key) - 1);
	if (ns > party->longest_ns)
		*party = (Party){ sample->peer, own, party->ns, ns };
	party->ns += ns;
}

// Only a wait's last part knows how it ended, and speaks for the others.
static uint64_t whole_wait(const Profile *profile, const Sample *sample, uint64_t cost)
{
	uint64_t before = sample->flags & SAMPLE_SPAN && sample->kind == SAMPLE_BLOCKED ?
				  sample->waited_ns :
				  0;
	return cost + MIN(before, (uint64_t)MAX(sample->time_ns - profile->window.start_ns, 0));
}

// Of samples that are alike, one that knows the other party says more.
static void add_typical(CauseSums *sums, const Sample *sample, uint64_t cost)
{
	uint64_t key = (uint64_t)sample->waiting_on << 32 | sample->reason << 8 | sample->kind;
	const Sample **typical = &sums->typical[sample->kind];

	idmap_add(sums->alike, key, cost);
	sums->by_kind[sample->kind] += cost;
	if (idmap_get(sums->alike, key) < sums->typical_ns[sample->kind])
		return;
	sums->typical_ns[sample->kind] = idmap_get(sums->alike, key);
	if (!*typical || sample->peer.pid || !(*typical)->peer.pid ||
	    (*typical)->waiting_on != sample->waiting_on || (*typical)->reason != sample->reason)
		*typical = sample;
}

static void add_blocked(Finder *finder, Causes *causes, CauseSums *sums, const Sample *sample,
			uint64_t cost)
{
	const Profile *profile = finder->profile;
	bool has_waker = (sample->peer.name || sample->flags & SAMPLE_BY_INTERRUPT) &&
			 !(sample->flags & SAMPLE_OTHER_END) &&
			 !sample_was_interrupted(profile->dict, sample);

	sums->kinds[wait_kinds_get(finder->kinds, sample)] += cost;
	causes->unclear_ns += sample->flags & SAMPLE_UNCLEAR ? cost : 0;
	causes->single_waits_ns += chain_can_begin_at(sample) ? cost : 0;
	if (has_waker)
		add_party(finder, causes->wakers, sums->wakers, sample,
			  whole_wait(profile, sample, cost));
}

static void add_sample(Finder *finder, Causes *causes, CauseSums *sums, const Sample *sample,
		       uint64_t cost)
{
	idmap_add(sums->pids, dict_thread(finder->profile->dict, sample->thread)->pid, cost);
	idmap_add(sums->syscalls, sample->syscall, cost);
	add_typical(sums, sample, cost);
	causes->ns += cost;
	causes->throttled_ns += sample->flags & SAMPLE_THROTTLED ? cost : 0;
	if (sample->flags & SAMPLE_SPAN)
		causes->longest_wait_ns = MAX(causes->longest_wait_ns,
					      whole_wait(finder->profile, sample, cost));
	causes->longest_wait_ns = MAX(causes->longest_wait_ns,
				      MIN(sample->age_ms * (uint64_t)MILLISECOND, causes->ns));
	if (sample->kind == SAMPLE_RUNNABLE && sample->peer.name)
		add_party(finder, causes->rivals, sums->rivals, sample, cost);
	if (sample_is_blocked(sample))
		add_blocked(finder, causes, sums, sample, cost);
}

static uint32_t first_of(const GList *keys)
{
	return keys ? GPOINTER_TO_UINT(keys->data) : 0;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const Party *)b)->ns, ((const Party *)a)->ns);
}

static void sort_parties(GArray *parties)
{
	double known_ns = 0;

	g_array_sort(parties, by_time);
	array_each(const Party, party, parties)
		known_ns += (double)party->ns;
	array_each(Party, party, parties)
		party->share = (double)party->ns / known_ns;
}

static void conclude(const Dict *dict, Finding *finding, CauseSums *sums)
{
	g_autoptr(GList) pids = idmap_by_value(sums->pids);
	g_autoptr(GList) syscalls = dict_strings_by_cost(dict, sums->syscalls);
	Causes *causes = &finding->causes;

	finding->syscall = first_of(syscalls);
	causes->pid = first_of(pids);
	causes->throttled_ns = MIN(causes->throttled_ns, finding->cost_by_state[STATE_RUNNABLE]);
	for (WaitKind kind = 0; kind < WAIT_KINDS; kind++)
		if (sums->kinds[kind] > sums->kinds[causes->kind])
			causes->kind = kind;
	SampleKind most = 0;
	for (SampleKind kind = 0; kind < SAMPLE_KINDS; kind++)
		most = sums->by_kind[kind] > sums->by_kind[most] ? kind : most;
	causes->typical = sums->typical[most];
	causes->typical_kind = causes->typical && sample_is_blocked(causes->typical) ?
				       wait_kind(dict, causes->typical) :
				       0;
	sort_parties(causes->wakers);
	sort_parties(causes->rivals);
	g_hash_table_unref(sums->pids);
	g_hash_table_unref(sums->syscalls);
	g_hash_table_unref(sums->wakers);
	g_hash_table_unref(sums->rivals);
	g_hash_table_unref(sums->alike);
}

void causes_add(Ranking *ranking)
{
	const Profile *profile = ranking->tree->profile;
	g_autoptr(Owners) owners = owners_new(profile->dict);
	g_autoptr(WaitKinds) kinds = wait_kinds_new(profile->dict);
	g_autofree CauseSums *sums = g_new0(CauseSums, ranking->findings->len + 1); // by rank
	Finder finder = { profile, owners, kinds };

	array_each(Finding, finding, ranking->findings) {
		finding->causes = (Causes){ .wakers = array_new(Party),
					    .rivals = array_new(Party) };
		sums[finding->rank] =
			(CauseSums){ idmap_new(NULL), idmap_new(NULL), {},
				     idmap_new(NULL), idmap_new(NULL), idmap_new(NULL) };
	}
	for (guint i = 0; i < profile->samples->len; i++) {
		Finding *finding = ranking_finding_of(ranking, i);
		if (finding)
			add_sample(&finder, &finding->causes, &sums[finding->rank],
				   &g_array_index(profile->samples, Sample, i),
				   ranking->tree->sample_costs[i]);
	}
	array_each(Finding, finding, ranking->findings)
		conclude(profile->dict, finding, &sums[finding->rank]);
}
