// A zoom's BPF program and its uprobes. Only descriptors hold them, so they end with this process.
#pragma once
#include "abi/zoom.h"
#include "base/error.h"

#include <stdint.h>

typedef struct Probes Probes;

// The kernel's side of these is live: it reads sites, and writes state and tallies.
typedef struct {
	struct zoom_state *state;
	struct site *sites;
	struct tally *tallies;
} ZoomMaps;

Probes *probes_new(size_t site_count, size_t tally_count, ZoomMaps *shared, GError **err);
// Waits until every probe is gone.
void probes_free(Probes *probes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probes, probes_free)

// How many call sites can have probes at once and still be rid of them in a few seconds.
size_t probes_room(const Probes *probes);

// Puts a probe on a site of that file in the process state->pid, or counts one more user of it.
bool probes_hold(Probes *probes, uint32_t site, int file_fd, GError **err);
// After the last user, the probe is removed in the background.
void probes_release(Probes *probes, uint32_t site);
bool probes_are_leaving(const Probes *probes);
// Removes all, and waits for that.
void probes_clear(Probes *probes);

// An array of struct open_call. Caller frees.
GArray *probes_open_calls(const Probes *probes);
