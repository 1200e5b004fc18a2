// One service's course: it is learnt while calm, and in an episode its edges and cost are followed.
#pragma once
#include "incident/episode.h"
#include "incident/past.h"

typedef struct WatchedService WatchedService;

// Of that thread's service. Its first slot is that of start_ns.
WatchedService *service_new(const Dict *dict, uint32_t thread, Pace pace, int64_t start_ns);
void service_free(WatchedService *service);

// Its names and what it has learnt, with times moved on by shift_ns; NULL if that is too little.
#define SAVED_SERVICE_TYPE "(ayayayayub(xx)(xx)xx" SAVED_PAST_TYPE ")"
GVariant *service_save(const WatchedService *service, int64_t shift_ns);
WatchedService *service_restore(GVariant *saved, Pace pace, int64_t start_ns, int64_t shift_ns);

// What lies before the slots that are still to come is dropped.
void service_add(WatchedService *service, const Reading *reading);
// Goes through the slots before that one, and adds to ended the episodes that end in them.
// *last_id numbers new ones.
void service_advance(WatchedService *service, int64_t end_slot, uint64_t *last_id, GArray *ended);

// NULL unless one has begun and is large enough to report.
const Episode *service_open_episode(const WatchedService *service);
bool service_is_judged(const WatchedService *service, int64_t viewer);
// Whether it has been gone for longer than it is worth remembering.
bool service_is_gone(const WatchedService *service);
