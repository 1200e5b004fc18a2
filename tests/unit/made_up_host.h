// A host whose services are made up second by second, with the noise of real sampling.
#pragma once
#include "test.h"

#include "incident/episode.h"

// What a service does in one second. Rates are in threads.
typedef struct {
	double load; // 1 for a tenth of a CPU in three functions, and as much in waits for its
		     // database
	double hot, slow, starved;
	int64_t started_s; // when its process was
	uint32_t build;
	bool is_job; // it never waits for work
} Second;

// Fills in the second, whose load is 1 at first.
typedef void Plan(int64_t second, Second *out, void *context);

// Adds five seconds of the service from that one on. Its pid is also its owner.
void made_up_add(Profile *chunk, GRand *random, const char *service, uint32_t pid, int64_t second,
		 Plan *plan, void *context);
// An empty chunk for them.
Profile *made_up_chunk(int64_t second);
