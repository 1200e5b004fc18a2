// Functions that have one name, in rankings and in comparisons.
#include "story.h"

#include "classify/namesakes.h"

static uint32_t leaf_frame(Profile *profile, const char *stack)
{
	uint32_t leaf = add_stack(profile, stack);

	return dict_stack(profile->dict, leaf)->frame;
}

TEST(they_are_told_apart_by_their_source_and_versions_are_not)
{
	static const struct {
		const char *one, *other;
		bool is_same;
	} cases[] = {
		{ "f:3|/app/a.py#1", "f:4|/app/a.py#1", true },
		{ "f:3|/app/a.py#1", "f:9|/app/a.py#7", true },
		{ "f:3|/app/a.py#1", "f:3|/app/b.py#1", false },
		{ "f|/app/orders/views.py", "f|/app/users/views.py", false },
		{ "f|/app/v1/a.py", "f|/app/v2/a.py", false },
		{ "f|/app/s3/a.py", "f|/app/ec2/a.py", false },
		{ "f|/app/0001_a.py", "f|/app/0002_a.py", false },
		{ "f|/releases/9/a.py", "f|/releases/10/a.py", true },
		{ "f|/app/3f9c2e1/a.py", "f|/app/b77d014/a.py", true },
		{ "f|/lib/flask-2.3/a.py", "f|/lib/flask-3.0/a.py", true },
		{ "<lambda>:3|/app/a.py#3", "<lambda>:4|/app/a.py#3", true },
		{ "<lambda>:3|/app/a.py#3", "<lambda>:8|/app/a.py#8", false },
		{ "run:12|/src/a.c#10", "run:25|/src/b.c#20", false },
		{ "run:12|/src/a.c#10", "run:900|/src/cases.inc#10", true },
		{ "run:12|/src/a.c#10", "run:25|/src/a.c#20", true },
		{ "run:12|/src/a.c", "run:25|/src/b.c", true },
		{ "run:12|/src/a.c#10", "/srv/app`run", true },
	};

	each(one, cases) {
		g_autoptr(Profile) profile = profile_new();
		uint32_t first = leaf_frame(profile, one->one);
		g_assert_false(frame_has_namesake(profile->dict, first));
		uint32_t second = leaf_frame(profile, one->other);
		g_test_message("%s and %s", one->one, one->other);
		g_assert_cmpint(function_key(profile->dict, first) ==
					function_key(profile->dict, second),
				==, one->is_same);
		g_assert_cmpint(frame_has_namesake(profile->dict, first), ==, !one->is_same);
	}
}

TEST(a_compiled_function_is_defined_where_it_starts)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t included = leaf_frame(profile, "run:900|/src/cases.inc#10");

	leaf_frame(profile, "run:12|/src/a.c#10");
	leaf_frame(profile, "run:25|/src/b.c#20");
	g_autofree char *file = frame_defined_in(profile->dict, included);
	g_assert_cmpstr(file, ==, "/src/a.c");
}

// Two functions under one caller, and a third that costs 400 ms.
static Story service(const char *one, int one_ms, const char *other, int other_ms)
{
	g_autofree char *first = g_strconcat("main ", one, NULL);
	g_autofree char *second = g_strconcat("main ", other, NULL);
	Story story = story_begin();

	work(&story, one_ms, first);
	work(&story, other_ms, second);
	work(&story, 400, "main report|/app/main.py");
	return story;
}

static void assert_defined_in(const json_t *report, size_t rank, const char *expected)
{
	const json_t *path = row(report, "paths", rank - 1);
	const json_t *frame = row(path, "frames",
				  json_integer_value(json_object_get(path, "culprit")));

	g_assert_cmpstr(json_string_value(json_object_get(frame, "defined_in")), ==, expected);
}

TEST(each_has_its_own_cost_in_a_ranking)
{
	Story story = service("handle|/app/orders.py", 300, "handle|/app/users.py", 200);
	g_autoptr(json_t) rank = tell(&story, &report_rank, NULL);

	assert_path(rank, 1, "report", 400);
	assert_defined_in(rank, 1, NULL);
	assert_path(rank, 2, "handle", 300);
	assert_defined_in(rank, 2, "/app/orders.py");
	assert_path(rank, 3, "handle", 200);
	assert_defined_in(rank, 3, "/app/users.py");
}

TEST(a_comparison_names_the_one_that_grew)
{
	static const struct {
		const char *steady[2], *grown[2], *expected;
	} cases[] = {
		{ { "f|/app/a.py", "f|/app/a.py" }, { "f|/app/b.py", "f|/app/b.py" }, "/app/b.py" },
		{ { "f|/old/a/views.py", "f|/new/a/views.py" },
		  { "f|/old/b/views.py", "f|/new/b/views.py" },
		  "/new/b/views.py" },
		{ { "<lambda>:3|/a.py#3", "<lambda>:3|/a.py#3" },
		  { "<lambda>:8|/a.py#8", "<lambda>:8|/a.py#8" },
		  "/a.py:8" },
		{ { "run:12|/one/a.c#10", "run:14|/two/a.c#12" },
		  { "run:25|/one/b.c#20", "run:35|/two/b.c#30" },
		  "/two/b.c" },
	};

	each(one, cases) {
		// It was cheap before, or did not run at all.
		for (int before_ms = 0; before_ms <= 100; before_ms += 100) {
			Story before = service(one->steady[0], 1000, one->grown[0], before_ms);
			Story after = service(one->steady[1], 1000, one->grown[1], 600);
			g_autoptr(json_t) rank = tell_beside(&after, &before, &report_rank,
							     "normalize=none");
			assert_defined_in(rank, 1, one->expected);
			g_assert_cmpint(
				json_integer_value(json_object_get(row(rank, "paths", 0), "cost")),
				==, (600 - before_ms) * MILLISECOND);
			g_assert_null(row(rank, "paths", 1));
		}
	}
}

TEST(code_that_only_moved_or_lost_its_debug_data_has_not_changed)
{
	static const struct {
		const char *one[2], *other[2];
	} cases[] = {
		{ { "<lambda>:3|/a.py#3", "<lambda>:8|/a.py#8" },
		  { "<lambda>:8|/a.py#8", "<lambda>:13|/a.py#13" } },
		{ { "run:12|/a.c#10", "/srv/app`run" }, { "run:25|/b.c#20", "/srv/app`run" } },
		{ { "{closure:a:3}|/a.py#3", "{closure:a:5}|/a.py#5" },
		  { "{closure:a:8}|/a.py#8", "{closure:a:10}|/a.py#10" } },
		{ { "{closure:a:3}|/a.py#3", "{closure:a:3}|/a.py#3" },
		  { "{closure:a:8}|/a.py#8", "{closure:a:10}|/a.py#10" } },
		{ { "f:3|/a.py#1", "f:5|/a.py#3" }, { "f:3|/b.py#1", "f:3|/b.py#1" } },
		{ { "f|/r/41/a.py", "f|/r/42/a.py" }, { "f|/r/41/b.py", "f|/r/42/b.py" } },
	};

	each(one, cases) {
		Story before = service(one->one[0], 1000, one->other[0], 300);
		Story after = service(one->one[1], 1000, one->other[1], 300);
		g_autoptr(json_t) diff = tell_beside(&after, &before, &report_diff,
						     "normalize=none");
		g_assert_null(row(diff, "worse", 0));
		g_assert_null(row(diff, "better", 0));
	}
}

TEST(of_closures_that_moved_the_one_that_grew_is_named)
{
	Story before = service("{closure:a:3}|/a.py#3", 1000, "{closure:a:8}|/a.py#8", 100);
	Story after = service("{closure:a:8}|/a.py#8", 1000, "{closure:a:13}|/a.py#13", 600);
	g_autoptr(json_t) rank = tell_beside(&after, &before, &report_rank, "normalize=none");

	assert_path(rank, 1, "{closure:a:13}", 500);
	g_assert_null(row(rank, "paths", 1));
}

TEST(closures_that_only_one_side_sampled_do_not_hide_which_one_grew)
{
	Story before = service("{closure:a:3}|/a.py#3", 1000, "{closure:a:8}|/a.py#8", 100);
	Story after = service("{closure:a:3}|/a.py#3", 1000, "{closure:a:8}|/a.py#8", 600);

	for (int line = 100; line < 140; line++) {
		g_autofree char *rare = g_strdup_printf("main {closure:a:%d}|/a.py#%d", line, line);
		work(line % 2 ? &before : &after, 3, rare);
	}
	g_autoptr(json_t) rank = tell_beside(&after, &before, &report_rank, "normalize=none");
	assert_path(rank, 1, "{closure:a:8}", 500);
	g_assert_null(row(rank, "paths", 1));
}
