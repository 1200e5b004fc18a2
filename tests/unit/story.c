#include "story.h"

#include "classify/idle.h"

Story story_begin(void)
{
	Profile *profile = profile_new();
	profile->period_ns = MILLISECOND;
	return (Story){ profile, add_thread(profile, "app", 1, 1), 0 };
}

void work(Story *story, int samples, const char *stack)
{
	for (; samples > 0; samples--, story->now_ns += MILLISECOND)
		add_sample(story->profile, story->thread, SAMPLE_CPU, story->now_ns, MILLISECOND,
			   stack);
}

Sample *block(Story *story, int ms, const char *syscall, const char *stack)
{
	story->now_ns += ms * MILLISECOND;
	return add_wait(story->profile, story->thread, story->now_ns - ms * MILLISECOND,
			ms * MILLISECOND, syscall, stack);
}

json_t *tell_beside(Story *story, Story *baseline, const Report *report, const char *parameters)
{
	g_autoptr(Profile) profile = story->profile;
	g_autoptr(Query) query = query_new();
	g_auto(GStrv) words = g_strsplit(parameters ?: "", " ", 0);

	for (char **word = words; *word; word++) {
		g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
		g_assert_true(query_set(query, report->command, pair[0], pair[1] ?: "", NULL));
	}
	query->baseline = baseline		 ? baseline->profile :
			  report->needs_baseline ? profile_new() :
						   NULL;
	idle_mark(NULL, profile);
	if (query->baseline)
		idle_mark(NULL, query->baseline);
	return report_build(report, profile, query);
}

json_t *tell(Story *story, const Report *report, const char *parameters)
{
	return tell_beside(story, NULL, report, parameters);
}

char *text_of(const Report *report, const json_t *json)
{
	GString *text = g_string_new(NULL);

	report_print(report, json, &(Page){ text, false, 200 });
	return g_string_free(text, FALSE);
}

const char *culprit_of(const json_t *path)
{
	return field_text(row(path, "frames", field_number(path, "culprit")), "function");
}

const json_t *row(const json_t *report, const char *list, size_t index)
{
	return json_array_get(json_object_get(report, list), index);
}

void assert_path(const json_t *report, size_t rank, const char *culprit, int ms)
{
	const json_t *path = row(report, "paths", rank - 1);

	g_assert_cmpstr(culprit_of(path), ==, culprit);
	g_assert_cmpint(field_number(path, "cost"), ==, ms * MILLISECOND);
}
