// Divides a window of history into requests that a server takes: one for each service and metric,
// or more if that is too large.
#pragma once
#include "base/clock.h"
#include "fleet/service_table.h"

typedef struct {
	char *id; // a UUID
	GBytes *body;
	size_t plain_bytes; // as the server counts them against its limits
} Upload;

// One service's samples of one metric, or some of them.
typedef struct {
	const Profile *profile;
	Metric metric;
	const GPtrArray *labels; // name, value, name, value...
	int index;		 // among that service's parts
} UploadPart;

// Pyroscope takes profiles of one series and one millisecond for copies of each other, so each part
// is dated a millisecond after the last. The result borrows all that the part's profile holds.
static inline Profile upload_part_dated(const UploadPart *part)
{
	Profile dated = *part->profile;

	dated.window.start_ns += part->index * MILLISECOND;
	return dated;
}

typedef struct {
	size_t max_bytes;
	guint max_stacks, max_depth;
	// Fills in all but the id.
	void (*encode)(const UploadPart *part, Upload *upload);
} UploadFormat;

typedef struct {
	const UploadFormat *format;
	const bool *metrics;	 // METRIC_COUNT of them
	const GPtrArray *labels; // more for each profile, like a part's
	const char *seed;	 // for the ids; names the window
	ServiceTable *services;
	int64_t now_ns; // for the services
} UploadPlan;

// The same profile and plan give the same uploads, ids and bytes. Idle waits must be marked. It
// adds to the profile's dictionary. Caller frees.
GPtrArray *uploads_make(Profile *profile, const UploadPlan *plan);
