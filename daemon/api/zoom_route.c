// Runs a zoom for a client that has the right to.
#include "api/handlers.h"

#include "base/text.h"
#include "common/log.h"
#include "zoom/session.h"

// Each has its own budget, workers and descriptors.
#define MAX_ZOOMS 2

static json_t *run_if_room(const Request *request, const ZoomRequest *zoom, GError **err)
{
	static int running;
	json_t *json = NULL;

	if (g_atomic_int_add(&running, 1) < MAX_ZOOMS) {
		say("zooming into \"%.200s\" in process %u for %s", zoom->function, zoom->pid,
		    text_duration(zoom->length_ns).s);
		json = zoom_run(zoom, (ZoomContext){ request->turns->stop_fd, request->client_fd },
				err);
	} else {
		g_set_error(err, DWELL_ERROR, ERROR_UNAVAILABLE,
			    "%d zooms are under way; wait for one to finish", MAX_ZOOMS);
	}
	g_atomic_int_add(&running, -1);
	return json;
}

bool zoom_route(Request *request, Answer *answer, GError **err)
{
	ZoomRequest zoom;

	if (!request->parameters->len)
		return fail(err, ERROR_USAGE,
			    "put pid and function in the URL; a body is not read");
	if (!zoom_parse(request->parameters, &zoom, err))
		return false;
	if (!api_of(request)->served->capture)
		return fail(
			err, ERROR_USAGE,
			"this dwell captures nothing itself; zoom on the host where the process runs");
	json_t *json = run_if_room(request, &zoom, err);
	if (json)
		answer_json(answer, json);
	return json;
}
