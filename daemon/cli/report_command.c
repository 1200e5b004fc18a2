// The commands that print a report.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/question.h"
#include "http/listen.h"
#include "model/origin.h"
#include "report/incident_report.h"

static json_t *from_daemon(const Report *report, const Question *question, GError **err)
{
	g_autofree char *path = g_strconcat("/api/v1/", report->name, NULL);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GBytes) body = question_ask_daemon(question, path, notes, err);
	if (!body)
		return NULL;

	g_autoptr(json_t) json = json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0,
					    NULL);
	if (!json_object_get(json, "quality"))
		return fail_null(err, ERROR_FAILED,
				 "%s did not answer with a report; is it a dwell daemon?",
				 question->source);
	return g_steal_pointer(&json);
}

static json_t *incidents_in_file(const Report *report, const Question *question, GError **err)
{
	g_auto(Search) search = { episodes_new() };
	IncidentSource source = { question_open(question, question->source, err), .search = &search,
				  .watched_ns = INT64_MAX };
	Span all;

	if (!source.store || !store_span(source.store, &all, err) ||
	    !query_window_in(question->query, all, &source.window, err))
		return NULL;
	store_set_idle_rules(source.store, question->idle_rules);
	return incident_report_build(&source, question->query, err);
}

// The report does not know where it was asked for.
static void name_source(json_t *incident, const Question *question)
{
	g_autofree char *word = g_shell_quote(question->source);
	const char *url = g_str_has_prefix(question->source, "http") ? question->source :
								       "http://" DEFAULT_ADDRESS;

	if (!g_str_equal(question->source, "http://" DEFAULT_ADDRESS))
		json_object_set_new(incident, "command",
				    json_sprintf("%s %s", field_text(incident, "command"), word));
	if (question->is_daemon)
		json_object_set_new(incident, "link",
				    json_sprintf("%s%s%s", url,
						 g_str_has_suffix(url, "/") ? "" : "/",
						 field_text(incident, "link")));
	else
		json_object_set_new(incident, "view", json_sprintf("dwell view %s", word));
}

static json_t *from_profiles(const Report *report, const Question *question, GError **err)
{
	Query *query = question->query;
	g_autoptr(Profile) profile = question_load(question, question->source, query, err);
	if (!profile || !origin_allows_report(profile, report->command, err))
		return NULL;

	if (report->needs_baseline || question->baseline || query_names_baseline(query)) {
		Query other = query_for_baseline(query, profile->window, !question->baseline);
		query->baseline = question_load(question, question->baseline ?: question->source,
						&other, err);
		if (!query->baseline)
			return NULL;
	}
	if (!query_choose_metric(query, profile, err))
		return g_prefix_error(err, "--"), NULL;
	g_autoptr(CodeDigest) digest = NULL;
	json_t *json = report_build_with_digest(report, profile, query, &digest);
	if (digest)
		model_explain(question->sources.model, json, digest, query);
	if (report == &report_rank && !query->baseline) {
		g_autoptr(GArray) episodes = search_profile(profile, question->idle_rules);
		incident_report_mention(json, profile, episodes);
	}
	return json;
}

// A gate that could compare nothing must not pass.
static int exit_after(const json_t *json, const Query *query)
{
	if (query->fail_above < 0 || json_is_false(json_object_get(json, "failed")))
		return EXIT_SUCCESS;
	return json_is_true(json_object_get(json, "failed")) ? EXIT_REGRESSION : EXIT_FAILURE;
}

int report_main(const Report *report, int argc, char **argv)
{
	g_autofree char *summary = g_strdup_printf("Shows %s.", report->summary);
	g_autoptr(Question) question = question_new(
		report->name,
		report->needs_baseline ? "[[OLD] NEW] [OPTION]..." : "[SOURCE] [OPTION]...",
		summary, report->command);
	g_autofree char *rows = g_strdup_printf("%u", report->text_rows);
	g_autoptr(GError) error = NULL;
	bool as_json = false;

	options_add(question->options,
		    (Option){ "json", 0, NULL, "print JSON", OPTION_SWITCH, &as_json });
	question->query->metric = report->metric;
	question->query->only_end = report->is_instant;
	if (!question_parse(question, argc, argv, &error))
		return exit_for(error);
	if (!as_json && report->text_rows)
		question_default(question, "limit", rows);

	bool needs_local_data = question->baseline || question->query->roots;
	g_autoptr(json_t) json = (question->is_daemon && !needs_local_data ? from_daemon :
				  report == &report_incidents		   ? incidents_in_file :
								from_profiles)(report, question,
									       &error);
	json_each(incident, report == &report_incidents ? json_object_get(json, "incidents") : NULL)
		name_source((json_t *)incident, question);
	if (!json ||
	    !(as_json ? output_json(json, &error) : output_report(stdout, report, json, &error)))
		return exit_for(error);
	return exit_after(json, question->query);
}
