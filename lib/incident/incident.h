// Joins the episodes that have one cause into an incident, and ranks what it cost against a
// baseline.
#pragma once
#include "analysis/rank_result.h"
#include "incident/episode.h"

typedef enum {
	INCIDENT_SLOWDOWN,
	INCIDENT_HANG,
	INCIDENT_DEADLOCK,
	INCIDENT_CPU,
	INCIDENT_MEMORY,
	INCIDENT_LOAD,
	INCIDENT_REGRESSION,
	INCIDENT_KINDS,
} IncidentKind;

typedef struct {
	GPtrArray *episodes; // borrowed Episode, the earliest first
	Span span;
	bool is_open;
	uint64_t cost_ns;

	// Once it is explained.
	IncidentKind kind;
	Query *query; // has its selection and its baseline
	Profile *profile;
	RankResult *result;
} Incident;

typedef struct {
	Profile *(*load)(void *context, const Query *query, Span window, GError **err);
	void *context;
} WindowLoader;

// Episodes that overlap in time, as unexplained incidents, the latest first. Sorts and borrows
// them.
GPtrArray *incidents_by_time(GArray *episodes);

// Visits the latest of the incidents, up to the limit, that hit a thread which the query selects.
// Each is good only during its visit. Sets *omitted to about how many more there are.
typedef void (*IncidentVisitor)(void *context, const Incident *incident);
bool incidents_each(GArray *episodes, const Query *query, size_t limit, WindowLoader loader,
		    IncidentVisitor visit, void *context, size_t *omitted, GError **err);

// Its services' values of one of episode_labels, each once. Caller frees the array, and the names
// are borrowed.
GPtrArray *incident_names(const Incident *incident, Label label);
