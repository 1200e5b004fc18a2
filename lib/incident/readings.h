// Reduces samples to what incidents are found by: how much each service spent at each place.
#pragma once
#include "base/clock.h"
#include "classify/idle.h"

// Its start-up is not held against a process.
#define YOUNG_NS (10 * SECOND)

enum {
	PLACE_RUNS = 1 << 0,
	PLACE_RUNNABLE = 1 << 1,     // one place for all of a service's code
	PLACE_HOLDS_CLIENT = 1 << 2, // a wait for which others are known to wait in turn
	PLACE_YOUNG = 1 << 3,
	PLACE_LOAD = 1 << 4,   // stands for all that runs
	PLACE_CALLER = 1 << 5, // and for all that one function's callees run
};

typedef enum {
	READING_COST,
	READING_PRESENT,
	READING_LISTENS, // it waited for work, as a server does
	READING_RESTED,	 // some other idle wait ended
} ReadingKind;

typedef struct {
	uint64_t service; // a hash of its name, host and owner
	uint32_t thread;  // one of its, in the profile's dictionary
	ReadingKind kind;
	Span span; // can be empty
	// For a cost.
	uint64_t ns;
	uint64_t place;	 // a hash of the function, the state and the flags
	uint64_t caller; // if it ran, the same for that function's caller; or 0
	uint32_t flags;
	bool is_sampled;
	uint32_t build; // a hash of that function's file's build id, or 0
} Reading;

// Remembers what it learnt of a dictionary, for as long as profiles share that.
typedef struct Reader Reader;

Reader *reader_new(const IdleRules *rules);
void reader_free(Reader *reader);

typedef void ReadingVisitor(void *context, const Dict *dict, const Reading *reading);
void reader_read(Reader *reader, const Profile *profile, ReadingVisitor visit, void *context);
