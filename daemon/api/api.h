// The routes of `dwell serve` and `dwell view`, and all that they answer from.
#pragma once
#include "http/route.h"
#include "llm/llm.h"
#include "profiles/served.h"
#include "push/push.h"

#define API_PREFIX "/api/v1/"
#define PPROF_PREFIX "/debug/pprof/"
#define CHUNKS_PATH API_PREFIX "chunks"
#define TOKEN_PATH API_PREFIX "token"
#define ZOOM_PATH API_PREFIX "zoom"

// What /metrics adds up while capture runs. Any thread may use it.
typedef struct MetricTotals MetricTotals;

MetricTotals *metric_totals_new(void);
void metric_totals_free(MetricTotals *totals);
// The chunk's times are monotonic.
void metric_totals_add(MetricTotals *totals, const Profile *chunk);

typedef struct {
	ServedProfiles *served;
	const CaptureOptions *capture_options; // NULL if this process captures nothing
	MetricTotals *totals;		       // NULL for recordings
	Pusher *pusher;			       // NULL if there is nowhere to push
	const LanguageModel *model;	       // or NULL
	bool accepts;			       // chunks from other hosts
} Api;

// The server's context for them must be an Api.
extern const Route api_routes[];

// False once capture has stalled.
bool api_is_healthy(const Api *api);
