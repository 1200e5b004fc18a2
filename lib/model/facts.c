#include "model/profile.h"

// Defines a function's body as STEP(field, index, type, flags) for each fact, without a loop: every
// sample of a query goes through these.
#define OWN_STEP(c_type, name, type, flags) STEP(sample->name, FACT_##name, type, flags)
#define PEER_STEP(c_type, name, type, flags) STEP(sample->peer.name, FACT_peer_##name, type, flags)
#define EACH_FACT SAMPLE_FACTS(OWN_STEP, PEER_STEP)

#define OWN_ROW(c_type, name, type, flags) { #name, type, flags },
#define PEER_ROW(c_type, name, type, flags) { "peer_" #name, type, flags },

const Fact sample_facts[FACT_COUNT] = { SAMPLE_FACTS(OWN_ROW, PEER_ROW) };

void sample_map(Sample *sample, DictMap *map)
{
	sample->stack = dictmap_stack(map, sample->stack);
#define STEP(field, index, type, flags) (field) = fact_map(type, field, map);
	EACH_FACT
#undef STEP
}

void sample_map_strings(Sample *sample, DictMap *map)
{
#define STEP(field, index, type, flags) \
	(field) = fact_map((type) == FACT_STRING ? FACT_STRING : FACT_NUMBER, field, map);
	EACH_FACT
#undef STEP
}

uint32_t sample_intern_facts(const Sample *sample, unsigned flag, DictMap *map, Intern *known)
{
	FactValues facts;
	uint64_t any = 0;

#define STEP(field, index, type, flags)                                   \
	any |= facts.values[index] = fact_map(map ? (type) : FACT_NUMBER, \
					      (flags)&flag ? (field) : 0, map);
	EACH_FACT
#undef STEP
	return any ? intern_add_sized(known, &facts, sizeof(facts)) : 0;
}

void sample_set_facts(Sample *sample, const FactValues *facts)
{
#define STEP(field, index, type, flags) (field) = facts->values[index];
	EACH_FACT
#undef STEP
}
