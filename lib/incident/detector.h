// Watches all services for episodes, in profiles that come in the order of time.
#pragma once
#include "classify/idle.h"
#include "incident/episode.h"

typedef struct Detector Detector;

// is_coarse: the profiles are minutes' rollups. Borrows rules.
Detector *detector_new(const IdleRules *rules, bool is_coarse);
void detector_free(Detector *detector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Detector, detector_free)

// What it has learnt, with times moved on by shift_ns.
GBytes *detector_save(const Detector *detector, int64_t shift_ns);
// Gives that to a new one, whose profiles begin at start_ns. Returns false if it is damaged.
bool detector_restore(Detector *detector, GBytes *saved, int64_t start_ns, int64_t shift_ns);

void detector_add(Detector *detector, const Profile *profile);
// Judges all before that time, which must have been added.
void detector_advance(Detector *detector, int64_t until_ns);

// Adds to episodes those that have ended since the last call, and those that are open.
void detector_take(Detector *detector, int64_t shift_ns, GArray *episodes);
// How many services have enough of a past, among those that viewer may see.
size_t detector_count(const Detector *detector, int64_t viewer);
