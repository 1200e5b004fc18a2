#include "analysis/causes.h"

#include "classify/owner.h"

// One finding's, while its samples are added.
typedef struct {
	GHashTable *pids, *syscalls; // to cost
	uint64_t kinds[WAIT_KINDS];
	GHashTable *wakers, *rivals; // to the Party's place, from 1
} CauseSums;

typedef struct {
	const Profile *profile;
	Owners *owners;
	GHashTable *kinds; // ID(stack and syscall) to the kind and 1
} Finder;

static WaitKind kind_of(Finder *finder, const Sample *sample)
{
	uint64_t key = (uint64_t)sample->stack << 32 | sample->syscall << 2 |
		       !!(sample->flags & SAMPLE_JOIN) << 1 | !!(sample->flags & SAMPLE_TIMER);

	if (!idmap_get(finder->kinds, key))
		idmap_add(finder->kinds, key, wait_kind(finder->profile->dict, sample) + 1);
	return idmap_get(finder->kinds, key) - 1;
}

static void add_party(Finder *finder, GArray *parties, GHashTable *places, const Sample *sample,
		      uint64_t ns)
{
	const Dict *dict = finder->profile->dict;
	uint32_t own = owners_find_own(finder->owners, sample->peer.stack);
	uint64_t key = (uint64_t)sample->peer.name << 32 |
		       dict_frame(dict, dict_stack(dict, own)->frame)->function;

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

static void add_sample(Finder *finder, Causes *causes, CauseSums *sums, const Sample *sample,
		       uint64_t cost)
{
	idmap_add(sums->pids, dict_thread(finder->profile->dict, sample->thread)->pid, cost);
	idmap_add(sums->syscalls, sample->syscall, cost);
	causes->throttled_ns += sample->flags & SAMPLE_THROTTLED ? cost : 0;
	if (sample->kind == SAMPLE_RUNNABLE && sample->peer.name)
		add_party(finder, causes->rivals, sums->rivals, sample, cost);
	if (sample->kind != SAMPLE_BLOCKED)
		return;
	sums->kinds[kind_of(finder, sample)] += cost;
	if (sample->peer.name || sample->flags & SAMPLE_BY_INTERRUPT)
		add_party(finder, causes->wakers, sums->wakers, sample,
			  whole_wait(finder->profile, sample, cost));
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
	sort_parties(causes->wakers);
	sort_parties(causes->rivals);
	g_hash_table_unref(sums->pids);
	g_hash_table_unref(sums->syscalls);
	g_hash_table_unref(sums->wakers);
	g_hash_table_unref(sums->rivals);
}

void causes_add(Ranking *ranking)
{
	const Profile *profile = ranking->tree->profile;
	g_autoptr(Owners) owners = owners_new(profile->dict);
	g_autoptr(GHashTable) kinds = idmap_new(NULL);
	g_autofree CauseSums *sums = g_new0(CauseSums, ranking->findings->len + 1); // by rank
	Finder finder = { profile, owners, kinds };

	array_each(Finding, finding, ranking->findings) {
		finding->causes = (Causes){ .wakers = array_new(Party),
					    .rivals = array_new(Party) };
		sums[finding->rank] = (CauseSums){
			idmap_new(NULL), idmap_new(NULL), {}, idmap_new(NULL), idmap_new(NULL)
		};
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
