// One zoom, from the function's name to the report.
#pragma once
#include "report/json/zoom_json.h"

#define DEFAULT_ZOOM_SECONDS 10
#define MAX_ZOOM_SECONDS 600

typedef struct {
	uint32_t pid;
	const char *function; // borrowed
	int64_t length_ns;
	Method method;
} ZoomRequest;

// Names and values in turn: pid, function, seconds and method.
bool zoom_parse(const GPtrArray *parameters, ZoomRequest *request, GError **err);

typedef struct {
	// Either ends the zoom early: the first when readable, the second when its peer has gone.
	int stop_fd, client_fd;
	bool announce; // says when the measuring starts
} ZoomContext;

// Nothing is attached any more when this returns.
json_t *zoom_run(const ZoomRequest *request, ZoomContext context, GError **err);
