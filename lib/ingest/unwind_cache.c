#include "ingest/unwind_cache.h"

#include "base/intern.h"

#define PLACES 256
// Several callers can reach one pc with one sp.
#define WAYS 4

typedef struct {
	uint64_t edition; // of the space
	Part *user;
	Marks *marks;
	size_t count;
	KeyWord key[];
} Known;

struct UnwindCache {
	Known *known[PLACES][WAYS]; // the newest first
};

static void known_free(Known *known)
{
	if (!known)
		return;
	part_unref(known->user);
	marks_unref(known->marks);
	g_free(known);
}

UnwindCache *unwind_cache_new(void)
{
	return g_new0(UnwindCache, 1);
}

void unwind_cache_forget(UnwindCache *cache)
{
	for (size_t place = 0; place < PLACES; place++)
		for (size_t way = 0; way < WAYS && cache->known[place][way]; way++)
			known_free(g_steal_pointer(&cache->known[place][way]));
}

void unwind_cache_free(UnwindCache *cache)
{
	unwind_cache_forget(cache);
	g_free(cache);
}

static size_t place_of(const AddressSpace *space, const Snapshot *snapshot)
{
	return hash_mix(hash_mix(space_edition(space) + snapshot->regs[REG_PC]) +
			snapshot->regs[REG_SP]) %
	       PLACES;
}

bool unwind_cache_find(const UnwindCache *cache, const AddressSpace *space,
		       const Snapshot *snapshot, UnwoundStack *unwound)
{
	Known *const *ways = cache->known[place_of(space, snapshot)];

	for (size_t way = 0; way < WAYS && ways[way]; way++) {
		const Known *known = ways[way];
		if (known->edition != space_edition(space) ||
		    !unwind_key_matches(known->key, known->count, snapshot))
			continue;
		unwound->user = part_ref(known->user);
		unwound->marks = marks_ref(known->marks);
		return true;
	}
	return false;
}

void unwind_cache_add(UnwindCache *cache, const AddressSpace *space, const Snapshot *snapshot,
		      const UnwindKey *key, const UnwoundStack *unwound)
{
	if (key->count > MAX_KEY_WORDS)
		return;
	Known **ways = cache->known[place_of(space, snapshot)];
	Known *known = g_malloc(sizeof(Known) + key->count * sizeof(KeyWord));

	*known = (Known){ space_edition(space), part_ref(unwound->user), marks_ref(unwound->marks),
			  key->count };
	memcpy(known->key, key->at, key->count * sizeof(KeyWord));
	known_free(ways[WAYS - 1]);
	memmove(ways + 1, ways, (WAYS - 1) * sizeof(Known *));
	ways[0] = known;
}
