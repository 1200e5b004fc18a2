#include "incident/links.h"

// Of a finding's waiting for a CPU.
#define MIN_RIVAL_SHARE 0.25

// More load passes from one service to the next, with no wait to show that.
#define LOAD_KEY (1ULL << 33)

typedef struct {
	guint *firsts;
	GHashTable *owners; // ID(a cause's key) to 1 plus the first episode that named it
} Linker;

static guint first_of(const Linker *linker, guint episode)
{
	while (linker->firsts[episode] != episode)
		episode = linker->firsts[episode];
	return episode;
}

static void link_by(Linker *linker, guint episode, uint64_t key)
{
	if (!idmap_get(linker->owners, key))
		idmap_add(linker->owners, key, episode + 1);
	guint one = first_of(linker, episode),
	      other = first_of(linker, idmap_get(linker->owners, key) - 1);
	linker->firsts[MAX(one, other)] = MIN(one, other);
}

static uint64_t name_key(const char *name)
{
	return 1ULL << 32 | g_str_hash(name);
}

// The finding that has most of what grew in the episode's service, or NULL.
static const Finding *main_finding(const Episode *episode, const Ranking *ranking)
{
	const Profile *profile = ranking->tree->profile;
	g_autofree bool *is_its = g_new0(bool, profile->dict->threads.count);
	g_autoptr(GHashTable) costs = idmap_new(NULL);

	for (uint32_t i = 1; i < profile->dict->threads.count; i++)
		is_its[i] = episode_has_thread(episode, profile->dict, i);
	for (guint i = 0; i < profile->samples->len; i++)
		if (is_its[g_array_index(profile->samples, Sample, i).thread] &&
		    ranking_finding_of(ranking, i))
			idmap_add(costs, ranking_finding_of(ranking, i)->rank,
				  ranking->tree->sample_costs[i]);
	g_autoptr(GList) ranks = idmap_by_value(costs);
	return ranks ? ranking_get(ranking, GPOINTER_TO_SIZE(ranks->data)) : NULL;
}

static void link_finding(Linker *linker, guint episode, const Dict *dict, const Finding *finding)
{
	link_by(linker, episode, finding->rank);
	for (guint i = 0; finding->chain && i < finding->chain->hops->len; i++) {
		const Sample *hop = g_array_index(finding->chain->hops, Hop, i).sample;
		link_by(linker, episode,
			name_key(dict_label(dict, hop->thread, LABEL_SERVICE_NAME)));
	}
	// A rival is known only by its process's name.
	if (2 * finding->cost_by_state[STATE_RUNNING] > finding->cost)
		link_by(linker, episode, name_key(dict_string(dict, finding->process)));
	if (2 * finding->cost_by_state[STATE_RUNNABLE] > finding->cost)
		array_each(const Party, rival, finding->causes.rivals)
			if (rival->share >= MIN_RIVAL_SHARE)
				link_by(linker, episode,
					name_key(dict_string(dict, rival->peer.name)));
}

guint *episodes_link(const GPtrArray *episodes, const Ranking *ranking)
{
	g_autoptr(GHashTable) owners = idmap_new(NULL);
	Linker linker = { g_new0(guint, episodes->len), owners };

	for (guint i = 0; i < episodes->len; i++)
		linker.firsts[i] = i;
	for (guint i = 0; episodes->len > 1 && i < episodes->len; i++) {
		const Episode *episode = episodes->pdata[i];
		const Finding *finding = ranking->node_ranks ? main_finding(episode, ranking) :
							       NULL;
		link_by(&linker, i, name_key(episode->service));
		if (episode->is_load)
			link_by(&linker, i, LOAD_KEY);
		// With nothing of its own to show, it goes with the first finding.
		if (finding)
			link_finding(&linker, i, ranking->tree->profile->dict, finding);
		else
			link_by(&linker, i, 1);
	}
	for (guint i = 0; i < episodes->len; i++)
		linker.firsts[i] = first_of(&linker, i);
	return linker.firsts;
}
