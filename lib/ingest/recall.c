#include "ingest/recall.h"

#include "base/intern.h"

#define PLACES 256
// Several callers can reach one pc with one sp.
#define WAYS 4

typedef struct {
	uint64_t edition; // of the space
	Part *user;
	Marks *marks;
	size_t count;
	Clue clues[];
} Known;

struct Recall {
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

Recall *recall_new(void)
{
	return g_new0(Recall, 1);
}

void recall_forget(Recall *recall)
{
	for (size_t place = 0; place < PLACES; place++)
		for (size_t way = 0; way < WAYS && recall->known[place][way]; way++)
			known_free(g_steal_pointer(&recall->known[place][way]));
}

void recall_free(Recall *recall)
{
	recall_forget(recall);
	g_free(recall);
}

static size_t place_of(const Space *space, const Snapshot *snapshot)
{
	return hash_mix(hash_mix(space_edition(space) + snapshot->regs[REG_PC]) +
			snapshot->regs[REG_SP]) %
	       PLACES;
}

bool recall_find(const Recall *recall, const Space *space, const Snapshot *snapshot, Trace *trace)
{
	Known *const *ways = recall->known[place_of(space, snapshot)];

	for (size_t way = 0; way < WAYS && ways[way]; way++) {
		const Known *known = ways[way];
		if (known->edition != space_edition(space) ||
		    !clues_hold(known->clues, known->count, snapshot))
			continue;
		trace->user = part_ref(known->user);
		trace->marks = marks_ref(known->marks);
		return true;
	}
	return false;
}

void recall_add(Recall *recall, const Space *space, const Snapshot *snapshot, const Clues *clues,
		const Trace *trace)
{
	if (clues->count > MAX_CLUES)
		return;
	Known **ways = recall->known[place_of(space, snapshot)];
	Known *known = g_malloc(sizeof(Known) + clues->count * sizeof(Clue));

	*known = (Known){ space_edition(space), part_ref(trace->user), marks_ref(trace->marks),
			  clues->count };
	memcpy(known->clues, clues->at, clues->count * sizeof(Clue));
	known_free(ways[WAYS - 1]);
	memmove(ways + 1, ways, (WAYS - 1) * sizeof(Known *));
	ways[0] = known;
}
