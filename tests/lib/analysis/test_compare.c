// diff, and rank with a baseline.
#include "story.h"

#include "store/excerpt.h"

#include <math.h>

// Samples drawn by chance: 40% render, 20% parse, and the rest spread over 200 small functions.
static Story program(GRand *random, int samples)
{
	Story story = story_begin();

	for (int i = 0; i < samples; i++) {
		int draw = g_rand_int_range(random, 0, 500);
		g_autofree char *small = g_strdup_printf("main misc f%d", draw);
		work(&story, 1, draw < 200 ? small : draw < 300 ? "main parse" : "main render");
	}
	return story;
}

TEST(two_runs_of_one_program_differ_only_by_noise)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 30; round++) {
		Story before = program(random, g_rand_int_range(random, 300, 5000));
		Story after = program(random, g_rand_int_range(random, 300, 5000));
		g_autoptr(json_t) diff = tell_beside(&after, &before, &report_diff, "fail-above=0");
		g_assert_true(json_is_false(json_object_get(diff, "failed")));
		g_assert_null(row(diff, "worse", 0));
		g_assert_null(row(diff, "better", 0));
		json_each(function, json_object_get(diff, "functions"))
			g_assert_false(
				field_is_set(json_object_get(function, "own"), "significant"));
	}
}

static Story delayed(int in_parse, int in_render, int ms)
{
	Story story = story_begin();

	for (int i = 0; i < in_parse + in_render; i++) {
		const char *stack = i < in_parse ? "main parse" : "main render";
		block(&story, ms, NULL, stack)->kind = SAMPLE_RUNNABLE;
	}
	work(&story, 1000, "main reply");
	return story;
}

TEST(waits_for_a_cpu_that_merely_fall_elsewhere_are_noise_but_starving_is_not)
{
	Story before = delayed(100, 100, 4), after = delayed(120, 80, 4);
	g_autoptr(json_t) moved = tell_beside(&after, &before, &report_diff, "normalize=none");

	g_assert_null(row(moved, "worse", 0));
	g_assert_null(row(moved, "better", 0));
	before = delayed(1, 0, 4), after = delayed(1, 0, 504);
	g_autoptr(json_t) starved = tell_beside(&after, &before, &report_rank, "normalize=none");
	assert_path(starved, 1, "parse", 500);
}

static json_t *after_regression(const Report *report, const char *parameters)
{
	g_autoptr(GRand) random = seeded_random();
	Story before = program(random, 5000), after = program(random, 5000);

	work(&before, 400, "main cache");
	work(&after, 500, "main parse:9 libc`strlen");
	for (int i = 0; i < 300; i++) {
		g_autofree char *stack = g_strdup_printf("main audit check%d", i % 100);
		work(&after, 1, stack);
	}
	return tell_beside(&after, &before, report, parameters);
}

TEST(a_regression_comes_first_although_others_cost_more)
{
	g_autoptr(json_t) rank = after_regression(&report_rank, "normalize=none");

	assert_path(rank, 1, "parse", 500);
	assert_path(rank, 2, "audit", 300);
	g_assert_null(row(rank, "paths", 2));
	g_autoptr(json_t) published = after_regression(&report_rank,
						       "normalize=none estimate=aggressive");
	g_assert_cmpstr(culprit_of(row(published, "paths", 0)), ==, "strlen");
}

TEST(what_the_limit_leaves_out_is_counted)
{
	g_autoptr(json_t) rank = after_regression(&report_rank, "normalize=none limit=1");
	g_autofree char *text = text_of(&report_rank, rank);

	assert_contains(text, "1 more path; see it with --limit N");
}

TEST(diff_shows_both_directions_and_trips_only_above_its_limit)
{
	g_autoptr(json_t) tight = after_regression(&report_diff, "normalize=none fail-above=9");
	g_autoptr(json_t) loose = after_regression(&report_diff, "normalize=none fail-above=10%");
	g_autofree char *text = text_of(&report_diff, tight);

	g_assert_true(field_is_set(tight, "failed"));
	g_assert_false(field_is_set(loose, "failed"));
	g_assert_cmpstr(culprit_of(row(tight, "worse", 0)), ==, "parse");
	g_assert_cmpstr(culprit_of(row(tight, "better", 0)), ==, "cache");
	assert_contains(text, "+500 ms   strlen");
	assert_contains(text, "~  render");
}

static Story three_costs(int more)
{
	Story story = story_begin();

	block(&story, 10000 + 700 * more, "read", "main load");
	block(&story, 10 + 10 * more, "read", "main log");
	work(&story, 100 + 20 * more, "main parse");
	return story;
}

TEST(a_change_that_does_not_count_gets_its_true_reason)
{
	static const char *const expected[][2] = { { "load", "small" },
						   { "parse", "noise" },
						   { "log", "minor" } };
	Story before = three_costs(0), after = three_costs(1);
	g_autoptr(json_t) diff = tell_beside(&after, &before, &report_diff,
					     "normalize=none contexts");
	g_autofree char *text = text_of(&report_diff, diff);
	g_autofree char *contexts = json_dumps(json_object_get(diff, "contexts"), JSON_COMPACT);

	each(pair, expected) {
		const json_t *function = row(diff, "functions", pair - expected);
		g_assert_cmpstr(field_text(function, "function"), ==, (*pair)[0]);
		g_assert_cmpstr(field_text(json_object_get(function, "own"), "reason"), ==,
				(*pair)[1]);
	}
	assert_contains(
		text,
		"The total grew by 730 ms (7.2%). Beyond sampling noise (+/- 51.9 ms), but under the 10%");
	assert_contains(text, "+700 ms<  load");
	assert_contains(
		contexts,
		"\"parent\":[0,0,1,2,2,2],\"name\":[\"\",\"\",\"main\",\"load\",\"log\",\"parse\"]");
	assert_contains(contexts, "\"small\",\"small\",\"minor\",\"noise\"]");
}

TEST(a_change_that_no_function_holds_is_named_as_such)
{
	Story before = story_begin(), after = story_begin();

	for (int i = 0; i < 50; i++) {
		g_autofree char *root = g_strdup_printf("thread%d", i);
		work(&before, 10, root);
		work(&after, 20, root);
	}
	g_autoptr(json_t) rank = tell_beside(&after, &before, &report_rank, "normalize=none");
	assert_path(rank, 1, "[no single function]", 500);
}

TEST(each_way_to_normalize_has_its_scale)
{
	static const struct {
		const char *parameters;
		double scale;
	} cases[] = { { NULL, 4 }, { "normalize=total", 2 }, { "normalize=none", 1 } };

	each(c, cases) {
		Story before = story_begin(), after = story_begin();
		after.thread = add_thread(after.profile, "app-v2", 2, 2);
		work(&before, 1000, "main render");
		work(&after, 2000, "main render");
		block(&after, 2000, "poll", "main libc`poll");
		g_autoptr(json_t) diff = tell_beside(&after, &before, &report_diff, c->parameters);
		g_assert_cmpfloat_with_epsilon(
			field_real(json_object_get(diff, "baseline"), "scale"), c->scale, 1e-6);
		g_assert_cmpint(!!row(diff, "worse", 0), ==, c->scale < 2);
		g_assert_cmpint(!!row(diff, "better", 0), ==, c->scale > 2);
	}
}

TEST(an_empty_side_is_no_verdict)
{
	Story story = story_begin();

	work(&story, 100, "main");
	g_autoptr(json_t) diff = tell(&story, &report_diff, "fail-above=5");
	g_autofree char *text = text_of(&report_diff, diff);
	g_assert_true(json_is_null(json_object_get(diff, "failed")));
	assert_contains(text, "nothing was compared");
}

TEST(a_baseline_that_is_not_named_is_the_time_before)
{
	static const struct {
		int64_t since, until;
		bool selects;
		Span expected;
	} cases[] = {
		{ -1, -1, false, { 900, 1000 } }, { -1, -1, true, { 1000, 1100 } },
		{ 200, -1, false, { 200, 300 } }, { 950, -1, false, { 950, 1000 } },
		{ -1, 500, false, { 400, 500 } }, { 10, 700, true, { 10, 700 } },
	};

	each(c, cases) {
		g_autoptr(Query) query = query_new();
		query->baseline_since_ns = c->since;
		query->baseline_until_ns = c->until;
		query->baseline_selector = c->selects ? selector_new() : NULL;
		Query other = query_for_baseline(query, (Span){ 1000, 1100 }, true);
		g_assert_cmpint(other.since_ns, ==, c->expected.start_ns);
		g_assert_cmpint(other.until_ns, ==, c->expected.end_ns);
	}
}

TEST(a_profile_cut_out_as_a_recording_reads_the_same)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Query) query = query_new();
	Story story = program(random, 1000);

	spans_add(story.profile->gaps, (Span){ story.now_ns, story.now_ns + SECOND });
	story.now_ns += SECOND;
	block(&story, 50, "read", "main libc`read");
	story.profile->lost[LOSS_RING_FULL] = 7;
	g_autoptr(GBytes) bytes = excerpt_write(story.profile);
	g_autoptr(Store) store = excerpt_open(bytes, "cut", NULL);
	Story again = { store_load(store, story.profile->window, query, NULL) };
	g_autoptr(json_t) first = tell(&story, &report_tree, NULL);
	g_autoptr(json_t) second = tell(&again, &report_tree, NULL);
	g_assert_true(json_equal(first, second));

	g_autoptr(GBytes) junk = g_bytes_new_static("<html>", 6);
	g_assert_null(excerpt_open(junk, "junk", NULL));
}
