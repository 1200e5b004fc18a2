// A window of history as the profiles that Pyroscope takes within its default limits.
#pragma once
#include "fleet/service_table.h"

#define MAX_UPLOAD_BYTES 1000000 // uncompressed; half of the server's burst
#define MAX_UPLOAD_STACKS 16000
#define MAX_UPLOAD_DEPTH 1000

// One service's profile of one metric, or a part of it.
typedef struct {
	char *id;	   // a UUID
	GPtrArray *labels; // name, value, name, value...
	GBytes *pprof;
	size_t plain_bytes;
} Upload;

typedef struct {
	const bool *metrics;	 // METRIC_COUNT of them
	const GPtrArray *labels; // more for each profile, like an Upload's
	const char *seed;	 // for the ids; names the window
	ServiceTable *services;
	int64_t now_ns; // for the services
} UploadPlan;

// The same profile and plan give the same uploads, ids and bytes. Idle waits must be marked. It
// adds to the profile's dictionary. Caller frees.
GPtrArray *uploads_make(Profile *profile, const UploadPlan *plan);

// The body of the request for it.
GBytes *upload_pack(const Upload *upload);

// Whether an upload can have a label of this name anyway.
bool upload_has_label(const char *name);
