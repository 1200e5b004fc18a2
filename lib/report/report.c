#include "report/report.h"

#include "report/json/import_gaps.h"
#include "report/quality.h"

#include <string.h>

const Report report_rank = {
	.name = "rank",
	.summary = "the costliest call paths, and the function to look at in each",
	.command = FOR_RANK,
	.build = rank_build,
	.print = rank_print,
	.rows = 20,
	.text_rows = 3,
	.adds_tasks = true,
};
// incident_report.h builds it.
const Report report_incidents = {
	.name = "incidents",
	.summary = "the times when a service was unlike its own past, and why",
	.command = FOR_INCIDENTS,
	.print = incidents_print,
	.rows = 20,
	.text_rows = 5,
};
const Report report_explain = {
	.name = "explain",
	.summary = "the top path, with a line on what each function does",
	.command = FOR_EXPLAIN,
	.build = explain_build,
	.print = explain_print,
	.adds_tasks = true,
};
const Report report_tree = {
	.name = "tree",
	.summary = "the calling-context tree, with cost, runs and latency",
	.command = FOR_TREE,
	.build = tree_build,
	.print = tree_print,
	.rows = 10000,
	.text_rows = 60,
};
const Report report_top = {
	.name = "top",
	.summary = "each function's own and total cost",
	.command = FOR_TOP,
	.build = top_build,
	.print = top_print,
	.rows = 10000,
	.text_rows = 25,
};
const Report report_threads = {
	.name = "threads",
	.summary = "the spawn tree, with each thread's exact account",
	.command = FOR_THREADS,
	.build = threads_build,
	.print = threads_print,
	.rows = 100000,
	.text_rows = 100,
};
const Report report_syscalls = {
	.name = "syscalls",
	.summary = "syscall counts, errors and latency, and the code that calls",
	.command = FOR_SYSCALLS,
	.build = syscalls_build,
	.print = syscalls_print,
	.rows = 2000,
	.text_rows = 25,
	.metric = METRIC_SYSCALL,
	.counts_syscalls = true,
};
const Report report_stuck = {
	.name = "stuck",
	.summary = "the threads and tasks that wait now: where, on what, and for how long",
	.command = FOR_STUCK,
	.build = stuck_build,
	.print = stuck_print,
	.rows = 10000,
	.text_rows = 100,
	.is_instant = true,
};
const Report report_diff = {
	.name = "diff",
	.summary = "what changed between two windows or recordings",
	.command = FOR_DIFF,
	.build = diff_build,
	.print = diff_print,
	.rows = 1000,
	.text_rows = 10,
	.needs_baseline = true,
};
const Report report_labels = {
	.name = "labels",
	.summary = "the labels and values that can be selected",
	.command = FOR_LABELS,
	.build = labels_build,
	.print = labels_print,
	.rows = 100000,
	.text_rows = 20,
};
const Report report_cpus = {
	.name = "cpus",
	.summary = "the cost on each CPU",
	.command = FOR_CPUS,
	.build = cpus_build,
	.print = cpus_print,
	.rows = 10000,
	.text_rows = 1024,
};
const Report report_source = {
	.name = "source",
	.summary = "a function's file, with the cost of each line",
	.command = FOR_SOURCE,
	.build = source_build,
	.adds_tasks = true,
};

const Report *const reports[] = { &report_incidents, &report_rank,  &report_explain,
				  &report_tree,	     &report_top,   &report_threads,
				  &report_syscalls,  &report_stuck, &report_diff,
				  &report_labels,    &report_cpus,  NULL };

const Report *report_find(const char *name)
{
	for (const Report *const *report = reports; *report; report++)
		if (!strcmp((*report)->name, name))
			return *report;
	return NULL;
}

static json_t *quality_json(const Profile *profile, const Quality *quality)
{
	json_t *lost = json_losses(profile->lost), *notes = json_array();

	for (guint i = 0; i < profile->notes->len; i++)
		json_array_append_new(notes, json_string(profile->notes->pdata[i]));
	return json_pack("{so so so so so so so}", "samples", json_count(quality->samples), "lost",
			 lost, "complete_stacks",
			 quality->total ? json_real(quality->complete_stacks) : json_null(),
			 "named_frames",
			 quality->total ? json_real(quality->named_frames) : json_null(),
			 "idle_hidden_ns", json_count(quality->idle_hidden_ns), "wait_threshold_ns",
			 json_id(quality->threshold_ns), "notes", notes);
}

// What every report begins with.
static json_t *begin(const Report *report, Profile *profile, const Query *query, Quality *quality)
{
	g_autofree char *selection = query_selection(query);
	MetricInfo metric = profile_metric(profile, query->metric);
	json_t *states = json_object();
	bool has_tasks = report->adds_tasks && query_adds_tasks(query);

	*quality = quality_assess(profile, query, query->idle || report->is_instant);
	json_set_states(states, quality->by_state);
	if (!report->is_instant && report->metric == METRIC_WALL)
		import_gaps_note_metrics(profile, query);
	return json_pack("{so so ss ss ss ss? so so so so}", "window", window_json(profile),
			 "task_total", json_count(has_tasks ? quality->task_ns : 0), "scope",
			 profile->own_only ? "own" : "all", "metric", metric.name, "unit",
			 metric.unit, "selection", selection, "total", json_count(quality->total),
			 "states", states, "thread_count", json_count(quality->threads), "metrics",
			 metrics_json(profile));
}

static json_t *finish(json_t *json, const Profile *profile, const Quality *quality)
{
	json_object_set_new(json, "quality", quality_json(profile, quality));
	import_gaps_mark(json, profile);
	return json;
}

json_t *report_build(const Report *report, Profile *profile, const Query *query)
{
	Quality quality;
	json_t *json = begin(report, profile, query, &quality);

	report->build(json, profile, query, query->limit ?: report->rows);
	return finish(json, profile, &quality);
}

json_t *report_build_with_digest(const Report *report, Profile *profile, const Query *query,
				 CodeDigest **digest)
{
	Quality quality;

	*digest = NULL;
	if (report != &report_explain)
		return report_build(report, profile, query);
	json_t *json = begin(report, profile, query, &quality);
	g_autoptr(Explanation) explanation = explanation_new(profile, query);
	explain_add(json, profile, query, explanation);
	*digest = code_digest_new(explanation, query->metric);
	return finish(json, profile, &quality);
}

json_t *report_of_ranking(Profile *profile, const Query *query, const RankResult *result)
{
	Quality quality;
	json_t *json = begin(&report_rank, profile, query, &quality);

	rank_add(json, profile, query, result);
	return finish(json, profile, &quality);
}

void report_print(const Report *report, const json_t *json, Page *page)
{
	g_autoptr(ShortNames) names = short_names_new();

	page->names = names;
	heading_print(page, json, !report->is_instant);
	size_t before = page->text->len;
	report->print(page, json);
	if (page->text->len > before && !g_str_has_suffix(page->text->str, "\n\n"))
		g_string_append_c(page->text, '\n');
	quality_print(page, json_object_get(json, "quality"));
	page->names = NULL;
}
