#include "ingest/unwind_cache.h"

#include "base/intern.h"

#define PLACES 256
// Several callers can reach one pc with one sp.
#define WAYS 4

typedef struct {
	uint64_t edition; // of the space
	UserStack *user;
	FramePositions *positions;
	size_t count;
	KeyWord key[];
} CachedStack;

struct UnwindCache {
	CachedStack *cached[PLACES][WAYS]; // the newest first
};

static void cached_free(CachedStack *cached)
{
	if (!cached)
		return;
	user_stack_unref(cached->user);
	positions_unref(cached->positions);
	g_free(cached);
}

UnwindCache *unwind_cache_new(void)
{
	return g_new0(UnwindCache, 1);
}

void unwind_cache_forget(UnwindCache *cache)
{
	for (size_t place = 0; place < PLACES; place++)
		for (size_t way = 0; way < WAYS && cache->cached[place][way]; way++)
			cached_free(g_steal_pointer(&cache->cached[place][way]));
}

void unwind_cache_free(UnwindCache *cache)
{
	unwind_cache_forget(cache);
	g_free(cache);
}

static size_t place_of(const AddressSpace *space, const Snapshot *snapshot)
{
	return hash_mix(hash_mix(address_space_edition(space) + snapshot->regs[REG_PC]) +
			snapshot->regs[REG_SP]) %
	       PLACES;
}

bool unwind_cache_find(const UnwindCache *cache, const AddressSpace *space,
		       const Snapshot *snapshot, UnwoundStack *unwound)
{
	CachedStack *const *ways = cache->cached[place_of(space, snapshot)];

	for (size_t way = 0; way < WAYS && ways[way]; way++) {
		const CachedStack *cached = ways[way];
		if (cached->edition != address_space_edition(space) ||
		    !unwind_key_matches(cached->key, cached->count, snapshot))
			continue;
		unwound->user = user_stack_ref(cached->user);
		unwound->positions = positions_ref(cached->positions);
		return true;
	}
	return false;
}

void unwind_cache_add(UnwindCache *cache, const AddressSpace *space, const Snapshot *snapshot,
		      const UnwindKey *key, const UnwoundStack *unwound)
{
	if (key->count > MAX_KEY_WORDS)
		return;
	CachedStack **ways = cache->cached[place_of(space, snapshot)];
	CachedStack *cached = g_malloc(sizeof(CachedStack) + key->count * sizeof(KeyWord));

	*cached = (CachedStack){ address_space_edition(space), user_stack_ref(unwound->user),
				 positions_ref(unwound->positions), key->count };
	memcpy(cached->key, key->at, key->count * sizeof(KeyWord));
	cached_free(ways[WAYS - 1]);
	memmove(ways + 1, ways, (WAYS - 1) * sizeof(CachedStack *));
	ways[0] = cached;
}
