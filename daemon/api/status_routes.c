// The server about itself.
#include "api/handlers.h"

#include "base/worker.h"
#include "common/log.h"
#include "profiles/viewed_files.h"
#include "report/json/values.h"
#include "store/history/history.h"

#include <sys/utsname.h>

#define STALLED_NS MINUTE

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

static json_t *instant_or_null(int64_t unix_ns, bool is_known)
{
	return is_known ? json_instant(unix_ns) : json_null();
}

static json_t *history_json(Store *store)
{
	Span span = {};
	bool known = store_span(store, &span, NULL) && span.end_ns;
	g_auto(HistoryStatus) status = history_status(store);
	g_autofree char *path = g_utf8_make_valid(status.path, -1);
	g_autofree char *trouble = status.trouble ? g_utf8_make_valid(status.trouble, -1) : NULL;

	return json_pack("{so so so ss so so sb ss? so ss? so}", "start",
			 instant_or_null(span.start_ns, known), "end",
			 instant_or_null(span.end_ns, known), "detail_start",
			 instant_or_null(status.detail.start_ns, status.detail.end_ns), "path",
			 path, "bytes", json_count(store_bytes(store)), "max_bytes",
			 status.max_bytes ? json_count(status.max_bytes) : json_null(), "failing",
			 !!trouble, "trouble", trouble, "dropped_rows",
			 json_count(status.dropped_rows), "damage", status.damage,
			 "set_aside_bytes", json_count(status.set_aside_bytes));
}

// The time that the BPF programs take is charged to the threads they run in, and is not here.
static json_t *cost_json(void)
{
	Cost cost = workers_cost();
	return json_pack("{so so}", "cpu_ns", json_count(cost.cpu_ns), "resident_bytes",
			 json_count(cost.resident_bytes));
}

static void add_capture(json_t *json, const Api *api, const CaptureStatus *status)
{
	json_object_update_new(
		json, json_pack("{so so so so so so}", "started",
				json_instant(store_unix_ns(api->served->store, status->started_ns)),
				"uptime_ns", json_count(monotonic_ns() - status->started_ns),
				"features", features_json(api->capture_options, status), "settings",
				settings_json(api->capture_options), "samples",
				json_count(status->samples), "losses", json_losses(status->lost)));
}

bool status_route(Request *request, Answer *answer, GError **err)
{
	const Api *api = api_of(request);
	CaptureStatus status = api->served->capture ? capture_status(api->served->capture) :
						      (CaptureStatus){};
	struct utsname names;
	ProfileRequest asked;

	if (!profile_request_init(&asked, api->served, request, err))
		return false;
	uname(&names);
	g_autofree char *release = g_utf8_make_valid(names.release, -1);
	json_t *json = json_pack("{ss ss ss sb sb sn sn sn sn sn sn so so so}", "version",
				 DWELL_VERSION, "kernel", release, "scope",
				 request->peer.sees_all ? "all" : "own", "capturing",
				 !!api->served->capture, "accepting", api->accepts, "started",
				 "uptime_ns", "features", "settings", "samples", "losses", "cost",
				 cost_json(), "history", history_json(asked.store), "push",
				 api->pusher ? push_status(api->pusher) : json_null());
	if (api->served->capture)
		add_capture(json, api, &status);
	answer_json(answer, json);
	return true;
}

bool api_is_healthy(const Api *api)
{
	Capture *capture = api->served->capture;
	return !capture || monotonic_ns() - capture_status(capture).stored_ns < STALLED_NS;
}

bool health_route(Request *request, Answer *answer, GError **err)
{
	if (!api_is_healthy(api_of(request)))
		return fail(err, ERROR_UNAVAILABLE,
			    "capture has stalled; see the daemon's log, or restart it");
	// Not a failure, since a restart would lose what memory holds.
	answer_text(
		answer, PLAIN_TEXT,
		g_string_new(
			history_is_failing(api_of(request)->served->store) ?
				"degraded: new history is kept in memory only; see /api/v1/status\n" :
				"ok\n"));
	return true;
}

static json_t *file_json(const ViewedFile *file)
{
	g_autofree char *path = g_utf8_make_valid(file->path, -1);
	Span span = {};
	bool known = file->has_times && store_span(file->store, &span, NULL) && span.end_ns;

	return json_pack("{ss ss so so}", "name", file->name, "path", path, "start",
			 known ? json_instant(span.start_ns) : json_null(), "end",
			 known ? json_instant(span.end_ns) : json_null());
}

bool sources_route(Request *request, Answer *answer, GError **err)
{
	const GArray *files = api_of(request)->served->files;
	json_t *list = json_array();

	if (files)
		array_each(const ViewedFile, file, files)
			json_array_append_new(list, file_json(file));
	answer_json(answer, json_pack("{so}", "sources", list));
	return true;
}
