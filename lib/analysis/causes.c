#include "analysis/causes.h"

#include "analysis/owner.h"

#include <string.h>

typedef struct {
	GHashTable *pids, *syscalls; // to cost
	uint64_t kinds[WAIT_KINDS];
	GHashTable *wakers, *rivals; // to the Party's place, from 1
} Tally;

typedef struct {
	const Profile *profile;
	Owners *owners;
	GHashTable *kinds; // ID(stack and syscall) to the kind and 1
} Finder;

static void clear_causes(void *item)
{
	g_array_unref(((Causes *)item)->wakers);
	g_array_unref(((Causes *)item)->rivals);
}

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

static void add_sample(Finder *finder, Causes *causes, Tally *tally, const Sample *sample,
		       uint64_t cost)
{
	idmap_add(tally->pids, dict_thread(finder->profile->dict, sample->thread)->pid, cost);
	idmap_add(tally->syscalls, sample->syscall, cost);
	causes->throttled_ns += sample->flags & SAMPLE_THROTTLED ? cost : 0;
	if (sample->kind == SAMPLE_RUNNABLE && sample->peer.name)
		add_party(finder, causes->rivals, tally->rivals, sample, cost);
	if (sample->kind != SAMPLE_BLOCKED)
		return;
	tally->kinds[kind_of(finder, sample)] += cost;
	if (sample->peer.name || sample->flags & SAMPLE_BY_INTERRUPT)
		add_party(finder, causes->wakers, tally->wakers, sample,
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

static void conclude(const Dict *dict, Causes *causes, Tally *tally)
{
	g_autoptr(GList) pids = idmap_by_value(tally->pids);
	g_autoptr(GList) syscalls = dict_strings_by_cost(dict, tally->syscalls);

	causes->pid = first_of(pids);
	causes->syscall = first_of(syscalls);
	for (int kind = 0; kind < WAIT_KINDS; kind++)
		causes->kind = tally->kinds[kind] > tally->kinds[causes->kind] ? (WaitKind)kind :
										 causes->kind;
	g_array_sort(causes->wakers, by_time);
	g_array_sort(causes->rivals, by_time);
	g_hash_table_unref(tally->pids);
	g_hash_table_unref(tally->syscalls);
	g_hash_table_unref(tally->wakers);
	g_hash_table_unref(tally->rivals);
}

GArray *causes_find(const Tree *tree, const uint32_t *ranks, size_t count)
{
	const GArray *samples = tree->profile->samples;
	g_autoptr(Owners) owners = owners_new(tree->profile->dict);
	g_autoptr(GHashTable) kinds = idmap_new(NULL);
	g_autofree Tally *tallies = g_new0(Tally, count + 1);
	Finder finder = { tree->profile, owners, kinds };
	GArray *all = array_new(Causes);

	g_array_set_clear_func(all, clear_causes);
	for (size_t i = 0; i < count; i++) {
		*array_slot(all, Causes, i) = (Causes){ .wakers = array_new(Party),
							.rivals = array_new(Party) };
		tallies[i] = (Tally){
			idmap_new(NULL), idmap_new(NULL), {}, idmap_new(NULL), idmap_new(NULL)
		};
	}
	for (guint i = 0; i < samples->len; i++) {
		uint32_t rank = ranks[tree->sample_nodes[i]];
		if (rank && rank <= count && tree->sample_costs[i])
			add_sample(&finder, &g_array_index(all, Causes, rank - 1),
				   &tallies[rank - 1], &g_array_index(samples, Sample, i),
				   tree->sample_costs[i]);
	}
	for (size_t i = 0; i < count; i++)
		conclude(tree->profile->dict, &g_array_index(all, Causes, i), &tallies[i]);
	return all;
}
