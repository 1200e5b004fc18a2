// The report on incidents. Unlike the others it loads many windows, so it is given a store.
#pragma once
#include "incident/incident.h"
#include "incident/search.h"
#include "report/report.h"

typedef struct {
	Store *store;
	Span window;
	WindowLoader loader; // empty to load from the store
	// What a daemon has found since watched_ns. The time before that is searched.
	Search *search;
	int64_t watched_ns;
} IncidentSource;

json_t *incident_report_build(const IncidentSource *source, const Query *query, GError **err);

// Adds `incidents` to rank's report: those of the episodes that hit a thread of the profile.
void incident_report_mention(json_t *rank, const Profile *profile, const GArray *episodes);
