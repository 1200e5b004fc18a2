#include "http/status.h"

#include "base/worker.h"
#include "fleet/push.h"
#include "log.h"
#include "report/parts.h"

#include <sys/utsname.h>

static json_t *features_json(const CaptureOptions *options, const CaptureStatus *status)
{
	return json_pack("{ss sb ss sb}", "resume_hook", resume_hook_names[status->resume_hook],
			 "kernel_names", status->has_kernel_names, "syscall_counts",
			 options->count_syscalls ? "always" :
			 status->is_counting	 ? "on" :
						   "on demand",
			 "arguments", options->keep_argv);
}

static json_t *settings_json(const CaptureOptions *options)
{
	return json_pack("{si si si si}", "frequency_hz", options->frequency_hz, "budget",
			 capture_budget(options), "buffer_mb", options->buffer_mb, "stack_kb",
			 options->stack_kb);
}

static json_t *history_json(const Sink *sink, const CaptureStatus *status)
{
	Span span = {};
	bool known = store_span(sink->store, &span, NULL) && span.end_ns;

	return json_pack("{so so so so sb}", "start",
			 known ? json_instant(span.start_ns) : json_null(), "end",
			 known ? json_instant(span.end_ns) : json_null(), "bytes",
			 json_count(store_bytes(sink->store)), "max_bytes",
			 json_count(sink->max_bytes), "failing", status->store_is_failing);
}

// The time that the BPF programs take is charged to the threads they run in, and is not here.
static json_t *cost_json(void)
{
	Cost cost = workers_cost();
	return json_pack("{so so}", "cpu_ns", json_count(cost.cpu_ns), "resident_bytes",
			 json_count(cost.resident_bytes));
}

static void add_capture(json_t *json, const Service *service, const CaptureStatus *status)
{
	json_object_update_new(
		json,
		json_pack("{so so so so so so}", "started",
			  json_instant(store_unix_ns(service->sink->store, status->started_ns)),
			  "uptime_ns", json_count(monotonic_ns() - status->started_ns), "features",
			  features_json(service->options, status), "settings",
			  settings_json(service->options), "samples", json_count(status->samples),
			  "losses", json_losses(status->lost)));
}

bool status_route(Request *request, Answer *answer, GError **err)
{
	const Service *service = request->service;
	CaptureStatus status = service->capture ? capture_status(service->capture) :
						  (CaptureStatus){};
	struct utsname names;

	uname(&names);
	g_autofree char *release = g_utf8_make_valid(names.release, -1);
	json_t *json =
		json_pack("{ss ss ss sb sb sn sn sn sn sn sn so so so}", "version", DWELL_VERSION,
			  "kernel", release, "scope", request->peer.sees_all ? "all" : "own",
			  "capturing", !!service->capture, "accepting", service->accepts, "started",
			  "uptime_ns", "features", "settings", "samples", "losses", "cost",
			  cost_json(), "history", history_json(service->sink, &status), "push",
			  service->pusher ? push_status(service->pusher) : json_null());
	if (service->capture)
		add_capture(json, service, &status);
	answer_json(answer, json);
	return true;
}

bool health_route(Request *request, Answer *answer, GError **err)
{
	if (!service_is_healthy(request->service))
		return fail(err, ERROR_UNAVAILABLE,
			    "capture has stalled; see the daemon's log, or restart it");
	answer_text(answer, PLAIN_TEXT, g_string_new("ok\n"));
	return true;
}
