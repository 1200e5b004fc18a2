// IntroPerf's runs, tree and ranking.
#include "story.h"

#include "analysis/rank.h"

static const Node *find(const Tree *tree, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, " ", 0);
	uint32_t at = tree_node(tree, 0)->first_child;

	for (char **name = names; *name; name++) {
		at = tree_node(tree, at)->first_child;
		while (at &&
		       strcmp(dict_string(tree->profile->dict, tree_frame(tree, at)->function),
			      *name) != 0)
			at = tree_node(tree, at)->next_sibling;
		g_assert_cmpuint(at, !=, 0);
	}
	return tree_node(tree, at);
}

static void assert_runs(const Tree *tree, const char *path, uint64_t runs, uint64_t conservative,
			uint64_t aggressive)
{
	const Node *node = find(tree, path);

	g_assert_cmpuint(node_timing(node)->runs, ==, runs);
	g_assert_cmpuint(node_timing(node)->latency_ns[CONSERVATIVE], ==, conservative);
	g_assert_cmpuint(node_timing(node)->latency_ns[AGGRESSIVE], ==, aggressive);
}

static Profile *worked_example(void)
{
	static const struct {
		int64_t time;
		const char *stack;
	} events[] = { { 0, "A B D" },	{ 10, "A B D" }, { 25, "A B" }, { 30, "A B D" },
		       { 40, "A C D" }, { 75, "A C D" }, { 100, "A" } };
	Profile *profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	each(event, events)
		add_sample(profile, thread, SAMPLE_CPU, event->time, 1, event->stack);
	return profile;
}

TEST(worked_example_has_the_published_runs)
{
	static const struct {
		const char *path;
		uint64_t runs, cut, total[ESTIMATES], own[ESTIMATES];
	} rows[] = {
		{ "A", 1, 1, { 100, 100 }, { 35, 0 } },	   { "A B", 1, 0, { 30, 40 }, { 20, 5 } },
		{ "A B D", 2, 0, { 10, 35 }, { 10, 35 } }, { "A C", 1, 0, { 35, 60 }, { 0, 0 } },
		{ "A C D", 1, 0, { 35, 60 }, { 35, 60 } },
	};
	g_autoptr(Profile) profile = worked_example();
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);

	g_assert_cmpuint(tree->nodes->len, ==, 2 + G_N_ELEMENTS(rows));
	each(row, rows) {
		const Node *node = find(tree, row->path);
		assert_runs(tree, row->path, row->runs, row->total[0], row->total[1]);
		g_assert_cmpuint(node_timing(node)->cut_runs, ==, row->cut);
		g_assert_cmpmem(node_timing(node)->own_latency_ns, sizeof(row->own), row->own,
				sizeof(row->own));
	}
}

TEST(worked_example_ranks_acd_before_abd)
{
	static const uint64_t costs[ESTIMATES][2] = { { 70, 65 }, { 60, 40 } };
	g_autoptr(Profile) profile = worked_example();
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);

	for (int estimate = 0; estimate < ESTIMATES; estimate++) {
		g_autoptr(Ranking) paths = rank_paths(tree, estimate, NULL, 10);
		g_assert_cmpuint(paths->count, ==, 2);
		for (size_t i = 0; i < paths->count; i++) {
			const Finding *path = ranking_get(paths, i + 1);
			g_assert_cmpuint(path->cost, ==, costs[estimate][i]);
			g_assert_true(tree_node(tree, finding_leaf(path)) ==
				      find(tree, i ? "A B D" : "A C D"));
		}
	}
}

// Returns the trace's span.
static int64_t add_random_trace(Profile *profile, GRand *random)
{
	uint32_t thread = add_thread(profile, "app", 1, 1);
	g_autoptr(GString) stack = g_string_new("R");
	int64_t now = 0;

	for (int events = g_rand_int_range(random, 1, 200); events > 0; events--) {
		g_string_truncate(stack, 1 + 2 * (size_t)g_rand_int_range(random, 0,
									  (int)stack->len / 2 + 1));
		for (int calls = g_rand_int_range(random, 0, 4); calls > 0; calls--)
			g_string_append_printf(stack, " %c", 'a' + g_rand_int_range(random, 0, 3));
		if (g_rand_boolean(random))
			now += (int64_t)add_wait(profile, thread, now,
						 g_rand_int_range(random, 1, 500), "read",
						 stack->str)
				       ->weight;
		else
			add_sample(profile, thread, g_rand_int_range(random, 0, 3), now, 7,
				   stack->str);
		now += events > 1 ? g_rand_int_range(random, 0, 50) : 0;
	}
	return now;
}

TEST(own_latencies_add_up_to_the_span_of_any_trace)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 300; round++) {
		g_autoptr(Profile) profile = profile_new();
		int64_t span = add_random_trace(profile, random);
		g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
		uint64_t sums[ESTIMATES] = {};
		array_each(const Node, node, tree->nodes) {
			g_assert_cmpuint(node_timing(node)->latency_ns[CONSERVATIVE], <=,
					 node_timing(node)->latency_ns[AGGRESSIVE]);
			for (int estimate = 0; estimate < ESTIMATES; estimate++) {
				g_assert_cmpuint(node_timing(node)->own_latency_ns[estimate], <=,
						 node_timing(node)->latency_ns[estimate]);
				sums[estimate] += node_timing(node)->own_latency_ns[estimate];
			}
		}
		g_assert_cmpint(sums[CONSERVATIVE], ==, span);
		g_assert_cmpint(sums[AGGRESSIVE], ==, span);
	}
}

TEST(each_sample_belongs_to_one_finding_in_any_trace)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 300; round++) {
		g_autoptr(Profile) profile = profile_new();
		add_random_trace(profile, random);
		g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
		uint64_t cost = 0, samples = 0;
		g_autoptr(Ranking) ranking = rank_findings(tree, SIZE_MAX);
		array_each(const Finding, finding, ranking->findings) {
			g_assert_cmpuint(finding->culprit, <, finding->path->len);
			cost += finding->cost;
			samples += finding->samples;
		}
		g_assert_cmpuint(cost, ==, tree_node(tree, 0)->cost);
		g_assert_cmpuint(samples, ==, profile->samples->len);
	}
}

TEST(two_waits_never_share_a_run_but_the_parts_of_one_do)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);
	const char *stack = "main libc`read k`pipe_read";

	add_wait(profile, thread, 0, 100, "read", stack);
	add_wait(profile, thread, 100, 50, "read", stack)->flags |= SAMPLE_CONTINUES;
	add_wait(profile, thread, 160, 40, "read", stack);
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	assert_runs(tree, "main", 1, 200, 200);
	assert_runs(tree, "main read", 2, 190, 200);
}

TEST(the_weight_of_a_sampled_wait_is_no_duration)
{
	g_autoptr(Profile) profile = profile_new();

	add_sample(profile, add_thread(profile, "app", 1, 1), SAMPLE_BLOCKED, 0, 5000, "main nap");
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	assert_runs(tree, "main nap", 1, 0, 0);
	g_assert_cmpuint(find(tree, "main nap")->cost, ==, 5000);
}

TEST(a_truncated_stack_closes_nothing_above_its_cut)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	add_sample(profile, thread, SAMPLE_CPU, 0, 1, "main work");
	add_sample(profile, thread, SAMPLE_CPU, 10, 1, "[truncated] deep");
	add_sample(profile, thread, SAMPLE_CPU, 30, 1, "main work");
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	assert_runs(tree, "main work", 1, 30, 30);
	assert_runs(tree, "[truncated] deep", 1, 0, 20);
}

TEST(a_finished_wait_does_not_grow_through_truncated_stacks)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	add_wait(profile, thread, 0, 100, "read", "main libc`read k`pipe_read");
	add_sample(profile, thread, SAMPLE_CPU, 110, 1, "[truncated] deep");
	add_sample(profile, thread, SAMPLE_CPU, 500, 1, "main");
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	assert_runs(tree, "main read", 1, 100, 110);
	assert_runs(tree, "main", 1, 500, 500);
}

TEST(loss_exec_gaps_and_other_threads_cut_runs)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);
	Thread after_exec = *dict_thread(profile->dict, thread);

	after_exec.exec_id++;
	uint32_t threads[] = { thread, thread, thread,
			       intern_add(&profile->dict->threads, &after_exec),
			       add_thread(profile, "app", 1, 2) };
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
		add_sample(profile, threads[i], SAMPLE_CPU, 100 * (int64_t)i, 1, "main");
		add_sample(profile, threads[i], SAMPLE_CPU, 100 * (int64_t)i + 10, 1, "main");
	}
	add_sample(profile, thread, SAMPLE_CPU, 50, 1, "[lost]")->flags = SAMPLE_LOST |
									  SAMPLE_STACKLESS;
	spans_add(profile->gaps, (Span){ 150, 160 });
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	assert_runs(tree, "main", 5, 50, 50);
	g_assert_cmpuint(node_timing(find(tree, "main"))->cut_runs, ==, 5);
}

TEST(calls_of_two_tasks_on_one_thread_are_two_runs)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	for (int i = 0; i < 6; i++)
		add_sample(profile, thread, SAMPLE_CPU, SECOND + i * MILLISECOND, MILLISECOND,
			   "runtime.goexit main.handle")
			->task_id = 1 + i / 2;
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	g_assert_cmpstr(node_name(tree, 3), ==, "main.handle");
	g_assert_cmpuint(node_timing(tree_node(tree, 2))->runs, ==, 1);
	g_assert_cmpuint(node_timing(tree_node(tree, 3))->runs, ==, 3);
}

// Calls of 200 ms with pauses of 10, in a window of a second that opens in a call of that length.
static Story cut_calls(int first_ms)
{
	Story story = story_begin();

	story.now_ns = MILLISECOND / 2;
	work(&story, first_ms, "main job");
	for (int left = 1000 - first_ms - 10; left > 0; left -= 210) {
		block(&story, 10, "nanosleep", "main pause");
		work(&story, MIN(left, 200), "main job");
	}
	return story;
}

TEST(calls_have_their_length_wherever_the_window_cuts_them)
{
	for (int first_ms = 1; first_ms <= 200; first_ms++) {
		g_autoptr(Profile) profile = cut_calls(first_ms).profile;
		g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
		const Timing *timing = node_timing(find(tree, "main job"));
		g_assert_false(node_may_join_calls(find(tree, "main job")));
		g_assert_cmpint(timing->whole_ns[AGGRESSIVE] / timing->whole_runs, ==,
				200 * MILLISECOND);
	}
}

TEST(a_run_without_a_start_may_be_a_loop_if_no_call_is_as_long)
{
	g_autoptr(Profile) profile = cut_calls(500).profile;
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);

	g_assert_true(node_may_join_calls(find(tree, "main job")));
}
