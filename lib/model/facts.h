// What a sample can say besides its time, weight, thread and stack. A line in SAMPLE_FACTS makes a
// field of Sample and a stored column of that name, and carries it from one dictionary to another.
// Its flags say where else it goes. 0 is "unknown", and takes no room in a file.
#pragma once
#include "model/dict.h"

typedef enum { FACT_NUMBER, FACT_STRING, FACT_STACK } FactType;

enum {
	// Rollups sum only samples that agree in it, so it should have few values. Any other fact
	// stays only with the samples that a rollup keeps whole, such as the longest waits.
	FACT_IN_SUMS = 1 << 0,
	FACT_IN_PPROF = 1 << 1, // as a label, written and read; not for a stack
	FACT_IN_PAGE = 1 << 2,	// as a column for the web UI, if any sample has it
};

// Files hold these names, so they never change. Those of PEER go into SamplePeer, whose fields are
// hidden together from a user who may not see the other party.
// clang-format off
#define SAMPLE_FACTS(OWN, PEER)                                                                    \
	/* The goroutine or coroutine that the thread ran; unique within its process. */           \
	OWN(uint64_t, task_id,    FACT_NUMBER, FACT_IN_PPROF)                                      \
	/* For an open wait, its syscall's first argument. */                                      \
	OWN(uint64_t, object,     FACT_NUMBER, 0)                                                  \
	OWN(uint32_t, syscall,    FACT_STRING, FACT_IN_SUMS | FACT_IN_PPROF)                       \
	/* A file, an address or a cgroup, by name. */                                             \
	OWN(uint32_t, waiting_on, FACT_STRING, FACT_IN_SUMS | FACT_IN_PPROF | FACT_IN_PAGE)        \
	/* Of that cgroup, as in "cpu.max 50000 100000". */                                        \
	OWN(uint32_t, limit,      FACT_STRING, FACT_IN_SUMS | FACT_IN_PPROF)                       \
	/* For tasks: the longest that one of them was seen to have waited. */                     \
	OWN(uint32_t, age_ms,     FACT_NUMBER, 0)                                                  \
	/* What kind of thing it waited on: an enum target. */                                     \
	OWN(uint16_t, target,     FACT_NUMBER, FACT_IN_SUMS)                                       \
	/* Why a wait is a delay, idle or unclear: a Reason. */                                    \
	OWN(uint16_t, reason,     FACT_NUMBER, FACT_IN_SUMS)                                       \
	PEER(uint64_t, id,        FACT_NUMBER, 0)                                                  \
	PEER(uint32_t, pid,       FACT_NUMBER, 0)                                                  \
	PEER(uint32_t, tid,       FACT_NUMBER, 0)                                                  \
	/* Of its process. */                                                                      \
	PEER(uint32_t, name,      FACT_STRING, 0)                                                  \
	PEER(uint32_t, stack,     FACT_STACK,  0)
// clang-format on

#define FACT_FIELD(c_type, name, type, flags) c_type name;
#define FACT_SKIP(...)
#define FACT_INDEX(c_type, name, ...) FACT_##name,
#define FACT_PEER_INDEX(c_type, name, ...) FACT_peer_##name,

enum { SAMPLE_FACTS(FACT_INDEX, FACT_PEER_INDEX) FACT_COUNT };

typedef struct {
	const char *name;
	FactType type;
	unsigned flags;
} Fact;

extern const Fact sample_facts[FACT_COUNT];

// Values in the order of sample_facts. It has no padding, so it can be interned.
typedef struct {
	uint64_t values[FACT_COUNT];
} FactValues;

// The value in the map's target.
static inline uint64_t fact_map(FactType type, uint64_t value, DictMap *map)
{
	return !value || type == FACT_NUMBER ? value :
	       type == FACT_STRING	     ? dictmap_string(map, value) :
					       dictmap_stack(map, value);
}
