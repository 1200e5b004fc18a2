// What the reports say about profiles whose answer is known.
#include "abi/records.h"
#include "story.h"

TEST(the_culprit_is_own_code_with_the_line_that_calls)
{
	Story story = story_begin();

	work(&story, 70, "main:3 shout:21 libc`strlen");
	work(&story, 10, "main:3 shout:22 libc`toupper");
	work(&story, 20, "main:4 save:9 libc`write k`vfs_write");
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, "shout", 80);
	assert_path(report, 2, "save", 20);
	g_assert_cmpint(field_number(row(row(report, "paths", 0), "frames", 1), "line"), ==, 21);
	g_assert_cmpint(field_number(row(row(report, "paths", 1), "frames", 0), "line"), ==, 4);
}

TEST(cost_spread_over_many_small_paths_is_gathered)
{
	Story story = story_begin();

	for (int i = 0; i < 20; i++) {
		g_autofree char *stack = g_strdup_printf("main refresh item%d", i);
		work(&story, 3, stack);
	}
	work(&story, 40, "main draw");
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, "refresh", 60);
	assert_path(report, 2, "draw", 40);
}

TEST(a_callee_that_stands_out_beats_the_sum_of_its_small_siblings)
{
	Story story = story_begin();

	for (int i = 0; i < 12; i++) {
		g_autofree char *stack = g_strdup_printf("main handle step%d", i);
		work(&story, 6, stack);
	}
	work(&story, 28, "main handle sign hex");
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, "hex", 28);
}

TEST(wrappers_of_a_library_are_gathered_but_steps_that_work_themselves_are_not)
{
	Story story = story_begin();

	for (int i = 0; i < 5; i++) {
		g_autofree char *wrapper = g_strdup_printf("main refresh item%d libc`call%d", i, i);
		g_autofree char *step = g_strdup_printf("main handle step%d", i);
		work(&story, 4 + i, wrapper);
		work(&story, 12 + i, step);
	}
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, "refresh", 30);
	assert_path(report, 2, "step4", 16);
}

// In C++ nearly every function hands its work to the library.
static json_t *rank_wrappers(const char *caller, const int ms[5], int beside_ms)
{
	Story story = story_begin();

	for (int i = 0; i < 5; i++) {
		g_autofree char *stack = g_strdup_printf("%s step%d libc`call", caller, i);
		work(&story, ms[i], stack);
	}
	work(&story, beside_ms, "main other");
	return tell(&story, &report_rank, NULL);
}

TEST(wrappers_stay_apart_in_a_main_loop_or_when_two_stand_out)
{
	g_autoptr(json_t) in_loop = rank_wrappers("main run", (int[]){ 25, 22, 20, 18, 15 }, 0);
	g_autoptr(json_t) uneven = rank_wrappers("main handle", (int[]){ 47, 37, 8, 5, 3 }, 150);

	assert_path(in_loop, 1, "step0", 25);
	assert_path(uneven, 2, "step0", 47);
}

TEST(threads_and_waits_are_not_gathered_as_if_they_were_wrappers)
{
	Story story = story_begin();

	for (int i = 0; i < 12; i++) {
		g_autofree char *job = g_strdup_printf("libc`start_thread job%d libc`memcpy", i);
		g_autofree char *wait = g_strdup_printf("main handle ask%d libc`read", i / 2);
		work(&story, 20 + i, job);
		block(&story, 10, "read", wait);
	}
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, "job11", 31);
}

TEST(the_steps_of_a_slow_operation_are_one_finding_but_a_loops_are_not)
{
	Story story = story_begin();

	for (int request = 0; request < 5; request++) {
		for (int item = 0; item < 10; item++) {
			work(&story, 1, "main loop scan next");
			work(&story, 1, "main loop scan match");
		}
		work(&story, 15, "main loop reply");
		block(&story, 30, "epoll_wait", "main loop libc`epoll_wait");
	}
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, "scan", 100);
	assert_path(report, 2, "reply", 75);
	g_assert_cmpint(field_number(json_object_get(report, "quality"), "idle_hidden_ns"), ==,
			150 * MILLISECOND);
}

TEST(recursion_is_one_finding_and_counts_once_in_a_total)
{
	for (int flat = 0; flat < 2; flat++) {
		Story story = story_begin();
		work(&story, 20, "main fib");
		work(&story, 20, "main fib fib");
		work(&story, 20, "main fib fib fib");
		work(&story, 40, "main print");
		g_autoptr(json_t) report = tell(&story, flat ? &report_top : &report_rank, NULL);
		if (flat)
			g_assert_cmpint(field_number(row(report, "functions", 0), "total"), ==,
					60 * MILLISECOND);
		else
			assert_path(report, 1, "fib", 60);
	}
}

TEST(bottom_up_puts_callers_below)
{
	static const struct {
		const char *function;
		int depth, ms;
	} nodes[] = { { "", 0, 10 }, { "leaf", 1, 9 }, { "b", 2, 6 },	{ "main", 3, 6 },
		      { "a", 2, 3 }, { "main", 3, 3 }, { "main", 1, 1 } };
	Story story = story_begin();

	work(&story, 3, "main a leaf");
	work(&story, 6, "main b leaf");
	work(&story, 1, "main");
	g_autoptr(json_t) report = tell(&story, &report_tree, "bottom-up");
	g_assert_cmpuint(json_array_size(json_object_get(report, "nodes")), ==,
			 G_N_ELEMENTS(nodes));
	each(node, nodes) {
		const json_t *found = row(report, "nodes", node - nodes);
		g_assert_cmpstr(field_text(found, "function"), ==, node->function);
		g_assert_cmpint(field_number(found, "depth"), ==, node->depth);
		g_assert_cmpint(field_number(found, "cost"), ==, node->ms * MILLISECOND);
	}
}

TEST(a_syscalls_time_caller_and_place_all_leave_out_the_same_idle_waits)
{
	static const struct {
		const char *parameters, *second, *caller;
		int ms;
	} cases[] = { { NULL, "read", "pay", 3000 }, { "idle", "epoll_wait", "park", 23000 } };

	each(c, cases) {
		Story story = story_begin();
		block(&story, 20000, "futex", "main park libc`pthread_cond_wait");
		block(&story, 9000, "epoll_wait", "main loop libc`epoll_wait");
		block(&story, 1000, "read", "main load libc`read");
		block(&story, 3000, "futex", "main pay libc`pthread_mutex_lock");
		story.profile->window.end_ns = story.now_ns;
		// Of futex, only the parked thread's calls have returned.
		Calls parked = { .name = dict_add_string(story.profile->dict, "futex"),
				 .counts = { .count = 9, .total_ns = 20 * SECOND } };
		g_array_append_val(story.profile->calls, parked);
		spans_add(story.profile->counted, story.profile->window);
		g_autoptr(json_t) report = tell(&story, &report_syscalls, c->parameters);
		const json_t *futex = row(report, "syscalls", 0);
		g_assert_cmpint(field_number(futex, "shown_ns"), ==, c->ms * MILLISECOND);
		g_assert_cmpint(field_number(futex, "idle_ns"), ==, 20 * SECOND);
		g_assert_true(field_is_set(futex, "unfinished"));
		g_assert_cmpstr(field_text(row(row(futex, "callers", 0), "frames", 1), "function"),
				==, c->caller);
		g_assert_cmpstr(field_text(row(report, "syscalls", 1), "name"), ==, c->second);
	}
}

TEST(percentiles_come_within_a_bucket_of_the_truth)
{
	Story story = story_begin();
	Calls calls = { { 0, SECOND }, story.thread, dict_add_string(story.profile->dict, "read") };

	for (uint64_t ns = MICROSECOND; ns <= 1000 * MICROSECOND; ns += MICROSECOND) {
		calls.counts.count++;
		calls.counts.max_ns = ns;
		calls.counts.buckets[latency_bucket(ns)]++;
	}
	story.profile->window = calls.span;
	g_array_append_val(story.profile->calls, calls);
	spans_add(story.profile->counted, calls.span);
	g_autoptr(json_t) report = tell(&story, &report_syscalls, NULL);
	const json_t *read = row(report, "syscalls", 0);
	g_assert_cmpfloat_with_epsilon(field_real(read, "p50_ns"), 500e3, 2e3);
	g_assert_cmpfloat_with_epsilon(field_real(read, "p99_ns"), 990e3, 2e3);
	json_each(bucket, json_object_get(read, "histogram")) {
		uint64_t from = field_number(bucket, "from_ns"), to = field_number(bucket, "to_ns");
		g_assert_cmpuint(latency_bucket(from), ==, latency_bucket(to - 1));
		g_assert_cmpint(histogram_bucket(from), ==, latency_bucket(from));
		g_assert_cmpint(histogram_bucket(to - 1), ==, latency_bucket(from));
		g_assert_cmpuint(latency_bucket(from) + 1, ==, latency_bucket(to));
	}
}

TEST(each_power_of_two_has_two_buckets)
{
	for (int log = 6; log < 38; log++) {
		uint64_t power = 1ULL << log;
		g_assert_cmpuint(latency_bucket(power), ==, 2 * (log - 6));
		g_assert_cmpuint(latency_bucket(power + power / 2 - 1), ==, 2 * (log - 6));
		g_assert_cmpuint(latency_bucket(power + power / 2), ==, 2 * (log - 6) + 1);
		g_assert_cmpuint(latency_bucket(2 * power - 1), ==, 2 * (log - 6) + 1);
	}
	g_assert_cmpint(histogram_bucket(UINT64_MAX), ==, LATENCY_BUCKETS - 1);
	g_assert_cmpuint(latency_bucket(0), ==, 0);
	g_assert_cmpuint(latency_bucket(UINT64_MAX), ==, LATENCY_BUCKETS - 1);
}

TEST(names_cannot_steer_the_terminal_in_any_report)
{
	for (const Report *const *report = reports; *report; report++) {
		if (*report == &report_incidents)
			continue; // It is built from a store, and so tested in test_incident.c.
		Story story = story_begin();
		story.thread = add_thread(story.profile, "a\033[2Jb\n", 1, 1);
		block(&story, 5, "re\033ad",
		      "main\033]0;x\007 \xc2\x9b"
		      "caller \xe2\x80\xaevil")
			->flags |= SAMPLE_OPEN;
		story.profile->window.end_ns = story.now_ns;
		g_array_append_vals(story.profile->accounts,
				    &(Account){ { 0, 5 }, { 5 }, story.thread }, 1);
		g_autoptr(json_t) json = tell(&story, *report, NULL);
		g_autoptr(GString) text = g_string_new(NULL);
		report_print(*report, json, &(Page){ text, false, 100 });
		if (!(*report)->needs_baseline && *report != &report_cpus)
			assert_contains(text->str, "\\x1b");
		g_assert_null(strpbrk(text->str, "\033\007\x9b\xae"));
	}
}

TEST(text_survives_any_json_from_a_daemon)
{
	static const char *const answers[] = {
		"{}",
		"{\"deadlocks\": [[], [1], 2], \"critical_path\": [], \"threads\": [{\"critical_ns\": 5}], \"change\": {}, \"worse\": [{\"slow_runs\": [1], \"blocked_ns\": 1, \"wait_kind\": \"x\", \"wakers\": [{\"culprit\": 7}]}]}",
		"{\"paths\": [{\"culprit\": 9, \"frames\": []}, 3, {\"frames\": [1, {}], \"culprit\": -1}]}",
		"{\"nodes\": [{\"id\": 1, \"parent_id\": 1}, null], \"functions\": [[]], \"labels\": {\"a\": [1]}}",
		"{\"threads\": [{\"id\": 0, \"signal\": 999}, {\"id\": 2, \"parent_id\": 2}], \"syscalls\": [{}]}",
	};

	each(answer, answers) {
		g_autoptr(json_t) json = json_loads(*answer, 0, NULL);
		for (const Report *const *report = reports; *report; report++) {
			g_autoptr(GString) text = g_string_new(NULL);
			report_print(*report, json, &(Page){ text, true, 60 });
			g_assert_true(g_str_has_suffix(text->str, "\n"));
		}
	}
}
