// The commands that print a report.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/question.h"
#include "model/origin.h"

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
	g_autoptr(json_t) json = (question->is_daemon && !needs_local_data ?
					  from_daemon :
					  from_profiles)(report, question, &error);
	if (!json ||
	    !(as_json ? output_json(json, &error) : output_report(stdout, report, json, &error)))
		return exit_for(error);
	return exit_after(json, question->query);
}
