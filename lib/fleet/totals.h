// Each service's exact time in each state so far: over all threads, and over each user's own.
#pragma once
#include "base/clock.h"
#include "base/error.h"
#include "model/profile.h"

#define MAX_SERVICES 500
#define MAX_SERVICES_PER_USER 50
#define MAX_USERS 500
// A series that has no threads any more is shown for a while, and then remembered for a while
// longer. So it never starts again from zero before scrapers have seen it end.
#define SERIES_SHOWN_NS (10 * MINUTE)
#define SERIES_REMEMBERED_NS (15 * MINUTE)

typedef struct ServiceTotals ServiceTotals;

ServiceTotals *totals_new(void);
void totals_free(ServiceTotals *totals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ServiceTotals, totals_free)

// Time passes as the chunks' windows say.
void totals_add(ServiceTotals *totals, const Profile *chunk);

// {service_name="..."}, as Prometheus reads it. Caller frees.
char *service_labels_text(const char *service);
// Appends Prometheus's lines for the metric. viewer is a uid or EVERYONE.
bool totals_write(const ServiceTotals *totals, int64_t viewer, const char *metric, GString *out,
		  GError **err);
