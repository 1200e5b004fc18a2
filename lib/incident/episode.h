// A time in which one service was unlike its own past.
#pragma once
#include "base/clock.h"
#include "model/profile.h"

// Paths are ranked over so much of an incident's start, and against so long a baseline.
#define EXPLAINED_NS (5 * MINUTE)
#define BASELINE_NS MINUTE

// What tells services apart, besides their owner. A redeploy changes none of it.
enum { EPISODE_NAMES = 4 };
extern const Label episode_labels[EPISODE_NAMES];

typedef struct {
	uint64_t id; // the same in each copy, within one run of a detector
	union {
		char *names[EPISODE_NAMES];
		struct {
			char *service, *host, *namespace, *workload;
		};
	};
	uint32_t owner; // the uid that may see it
	Span span;	// while it is open, as far as it has been seen
	Span baseline;	// a calm time before it
	uint64_t cost_ns;
	bool is_open;
	bool is_load; // the same code ran more
	bool is_after_new_build;
} Episode;

void episode_clear(Episode *episode);
// An empty list that clears its items.
GArray *episodes_new(void);
// Appends a copy, moved by so much and rounded to seconds.
void episodes_add(GArray *episodes, const Episode *episode, int64_t shift_ns);
// Whether it lies in the window, and viewer (a uid or EVERYONE) may see it.
bool episode_is_shown(const Episode *episode, Span window, int64_t viewer);
bool episode_has_thread(const Episode *episode, const Dict *dict, uint32_t thread);
// Whether the profile accounts for one of its threads.
bool episode_is_in(const Episode *episode, const Profile *profile);
