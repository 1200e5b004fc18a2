// The services that have series of their own in Prometheus or Pyroscope. Any user can make up
// names without end, so there are only so many places, and the rest share one.
#pragma once
#include "model/profile.h"

#define SERVICE_OTHER "[other]"
#define SERVICE_KERNEL "[kernel]"
#define MAX_SERVICE_VALUE_BYTES 256

enum { SERVICE_LABELS = 4 };

// The labels that tell services apart; the name comes first.
extern const Label service_labels[SERVICE_LABELS];

typedef struct {
	char *values[SERVICE_LABELS]; // "" if it has none
	char *selector;		      // name="value",... in Prometheus's syntax
	int64_t seen_ns;
	uint64_t ns[STATE_COUNT]; // for the table's user to keep
} Service;

typedef struct ServiceTable ServiceTable;

// SERVICE_OTHER comes on top of places.
ServiceTable *services_new(unsigned places);
void services_free(ServiceTable *services);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ServiceTable, services_free)

// Each gives the service's member, which may be new or SERVICE_OTHER, and marks it as seen.
// Members are borrowed until they are forgotten. A fifth of the places is kept for systemd
// services and containers, so that passing commands cannot crowd them out.
Service *services_join(ServiceTable *services, const char *const values[SERVICE_LABELS],
		       bool is_declared, int64_t now_ns);
Service *services_join_thread(ServiceTable *services, const Dict *dict, uint32_t thread,
			      int64_t now_ns);

// Frees the places of those last seen before then. Returns how many members are left.
unsigned services_forget(ServiceTable *services, int64_t before_ns);
// In the order of their selectors. Caller frees the list.
GList *services_members(const ServiceTable *services);

// The profile's threads as ID(index), the one that ran longest first, which is the order in
// which they deserve a place. Caller frees the list.
GList *threads_by_time_run(const Profile *profile);
