// /metrics, in Prometheus's text format.
#include "api/handlers.h"

#include "base/worker.h"
#include "common/log.h"
#include "fleet/totals.h"
#include "store/history/history.h"

#include <inttypes.h>

#define CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define SERVICE_SECONDS "dwell_service_seconds_total"
#define INCIDENT_START "dwell_incident_start_timestamp_seconds"

struct MetricTotals {
	GMutex lock;
	ServiceTotals *services;
	int64_t cpu_ns; // the highest reading so far
};

MetricTotals *metric_totals_new(void)
{
	MetricTotals *totals = g_new0(MetricTotals, 1);

	g_mutex_init(&totals->lock);
	totals->services = totals_new();
	return totals;
}

void metric_totals_free(MetricTotals *totals)
{
	totals_free(totals->services);
	g_mutex_clear(&totals->lock);
	g_free(totals);
}

void metric_totals_add(MetricTotals *totals, const Profile *chunk)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals->lock);
	totals_add(totals->services, chunk);
}

// The names follow Prometheus's conventions, so a name gives its type and unit.
static void describe(GString *out, const char *name, const char *help)
{
	g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void put_count(GString *out, const char *name, uint64_t count, const char *help)
{
	describe(out, name, help);
	g_string_append_printf(out, "%s %" PRIu64 "\n", name, count);
}

static void put_seconds(GString *out, const char *name, uint64_t ns, const char *help)
{
	const uint64_t second = SECOND;

	describe(out, name, help);
	g_string_append_printf(out, "%s %" PRIu64 ".%09" PRIu64 "\n", name, ns / second,
			       ns % second);
}

static bool put_services(GString *out, MetricTotals *totals, int64_t viewer, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals->lock);

	describe(out, SERVICE_SECONDS,
		 "Time that a service's threads spent running, waiting for a CPU, or blocked.");
	return totals_write(totals->services, viewer, SERVICE_SECONDS, out, err);
}

// A worker that has just ended is missing from the sum for a moment.
static int64_t never_less(MetricTotals *totals, int64_t cpu_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals->lock);
	return totals->cpu_ns = MAX(totals->cpu_ns, cpu_ns);
}

static void put_cost(GString *out, MetricTotals *totals)
{
	Cost cost = workers_cost();

	put_seconds(out, "dwell_cpu_seconds_total",
		    totals ? never_less(totals, cost.cpu_ns) : cost.cpu_ns,
		    "CPU time of dwell and its workers, without the time in BPF programs.");
	put_count(out, "dwell_resident_memory_bytes", cost.resident_bytes,
		  "Resident memory of dwell and its workers.");
}

static void put_capture(GString *out, Capture *capture)
{
	CaptureStatus status = capture_status(capture);

	put_count(out, "dwell_samples_total", status.samples, "Samples that were taken.");
	describe(out, "dwell_lost_total", "Events that were lost, by cause.");
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		g_string_append_printf(out, "dwell_lost_total{cause=\"%s\"} %" PRIu64 "\n",
				       loss_causes[cause].name, status.lost[cause]);
}

static void put_history(GString *out, Store *store)
{
	g_auto(HistoryStatus) status = history_status(store);
	Span span = {};

	put_count(out, "dwell_history_bytes", store_bytes(store), "The size of history.");
	if (status.max_bytes)
		put_count(out, "dwell_history_limit_bytes", status.max_bytes,
			  "The size that history may reach.");
	put_count(out, "dwell_history_failing", !!status.trouble,
		  "1 while new history is kept in memory only.");
	put_count(out, "dwell_history_damaged", !!status.damage,
		  "1 if part of the history was found damaged.");
	put_count(out, "dwell_history_dropped_rows_total", status.dropped_rows,
		  "Samples and accounts that were dropped before the file took them.");
	if (!store_span(store, &span, NULL) || !span.end_ns)
		return;
	put_seconds(out, "dwell_history_start_timestamp_seconds", MAX(span.start_ns, 0),
		    "When history starts.");
	put_seconds(out, "dwell_history_end_timestamp_seconds", MAX(span.end_ns, 0),
		    "When history ends.");
}

// A series for each service that is in one, so that an alert can name it.
static void put_incidents(GString *out, Watcher *watcher, int64_t viewer)
{
	g_auto(Search) search = { episodes_new() };
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);

	watcher_list(watcher, (Span){ 0, INT64_MAX }, viewer, &search);
	describe(out, INCIDENT_START,
		 "For each service in an incident that is going on, when that began.");
	array_each(const Episode, episode, search.episodes) {
		if (!episode->is_open || !g_hash_table_add(listed, episode->service))
			continue;
		g_autofree char *label = service_labels_text(episode->service);
		g_string_append_printf(out, INCIDENT_START "%s %" PRId64 "\n", label,
				       episode->span.start_ns / (int64_t)SECOND);
	}
	put_count(out, "dwell_services_in_incident", g_hash_table_size(listed),
		  "Services that are unlike their own past now.");
}

static void put_push(GString *out, Pusher *pusher)
{
	PushCounts counts = push_counts(pusher);

	put_count(out, "dwell_push_sent_total", counts.sent, "Profiles that the server took.");
	put_count(out, "dwell_push_refused_total", counts.refused,
		  "Profiles that the server refused for good.");
	put_count(out, "dwell_push_unconfirmed_total", counts.unconfirmed,
		  "Profiles that are sent again although the server may have them.");
	put_count(out, "dwell_push_failed_requests_total", counts.failed_requests,
		  "Requests that failed, wholly or in part.");
	put_seconds(out, "dwell_push_skipped_seconds_total", counts.skipped_ns,
		    "Captured time that could not be pushed.");
	put_count(out, "dwell_push_failing", counts.is_failing,
		  "1 while pushing is being retried.");
	if (counts.until_ns)
		put_seconds(out, "dwell_push_until_timestamp_seconds", counts.until_ns,
			    "How far in history pushing has come.");
}

// Reads only what is in memory or in the store's index, so it needs no turn at computing.
bool metrics_route(Request *request, Answer *answer, GError **err)
{
	const Api *api = api_of(request);
	int64_t viewer = request->peer.sees_all ? EVERYONE : (int64_t)request->peer.id;
	g_autoptr(GString) out = g_string_new(NULL);

	describe(out, "dwell_info", "The version, and whose threads this client sees.");
	g_string_append_printf(out, "dwell_info{version=\"" DWELL_VERSION "\",scope=\"%s\"} 1\n",
			       viewer == EVERYONE ? "all" : "own");
	if (api->totals && !put_services(out, api->totals, viewer, err))
		return false;
	put_cost(out, api->totals);
	if (api->served->capture)
		put_capture(out, api->served->capture);
	if (api->served->watcher)
		put_incidents(out, api->served->watcher, viewer);
	put_history(out, api->served->store);
	if (api->pusher)
		put_push(out, api->pusher);
	answer_text(answer, CONTENT_TYPE, g_steal_pointer(&out));
	return true;
}
