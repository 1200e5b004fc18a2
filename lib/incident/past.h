// What is usual for one service: at each place, its mean cost and the most that it has had.
// Costs are rates, in threads. Time is counted in slots.
#pragma once
#include "incident/readings.h"

#define MAX_RING 16

typedef struct {
	int64_t slot_ns;
	int window; // so many slots are judged together
	int ring;   // and so many are kept before they are learnt, so that an onset never is
} Pace;

typedef struct {
	uint64_t key;
	uint32_t flags;
	uint32_t builds[2]; // the latest ones that it was seen in
	float recent[MAX_RING];
	float coarsest; // the largest sampled weight among those
	int64_t last_slot;
	bool is_active; // some of recent is not 0

	double sum;
	// The peak is old enough to be trusted. The others are of this minute and the last.
	float peak, newer_peaks[2];

	// Of the episodes that it took part in.
	int64_t starts[2]; // the latest first; 0 for none
	float episode_peak;
} Place;

typedef struct {
	Pace pace;
	GHashTable *places; // ID(key) to Place
	GPtrArray *active;
	Place running;			       // at all of them
	double slots, busy_slots, young_slots; // that were learnt; older ones count for less
	int64_t new_build_slot;
	int64_t tidied_slot;
} Past;

void past_init(Past *past, Pace pace);
void past_clear(Past *past);

// Forgets what the ring held in the place of this slot. Slots come in order.
void past_begin_slot(Past *past, int64_t slot);
// ns is the part of the reading that lies in the slot.
void past_add(Past *past, int64_t slot, uint64_t place, uint32_t flags, uint32_t build, double ns,
	      bool is_sampled);
// Learns that the window which is about to leave the ring is usual.
void past_learn(Past *past, int64_t slot);

// What it has learnt, and back into a new one. Each moves the slots on by shift.
#define SAVED_PLACE_TYPE "(tuuuddxxd)"
#define SAVED_PAST_TYPE "(ddd" SAVED_PLACE_TYPE "a" SAVED_PLACE_TYPE ")"
GVariant *past_save(const Past *past, int64_t shift);
void past_restore(Past *past, GVariant *saved, int64_t shift);

static inline float place_at(const Past *past, const Place *place, int64_t slot)
{
	return place->recent[slot % past->pace.ring];
}

// Over the window that ends with the slot.
double place_rate(const Past *past, const Place *place, int64_t slot);
double place_mean(const Past *past, const Place *place);
double place_peak(const Past *past, const Place *place);
