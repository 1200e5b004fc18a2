// Telling calls apart, their distribution, and the slow ones.
#include "story.h"

#include "ingest/stack_history.h"

#include <math.h>

static UnwoundStack *trace_of(const FramePosition *positions, size_t count, uint64_t watermark)
{
	UnwoundStack *trace = g_new0(UnwoundStack, 1);

	trace->positions = positions_new(count);
	memcpy(trace->positions->at, positions, count * sizeof(FramePosition));
	trace->watermark.sp = watermark;
	return trace;
}

TEST(a_frame_goes_on_only_at_its_old_address_and_above_the_watermark)
{
	// main > loop > handle > parse
	static const FramePosition before[] = {
		{ 1, 900, 0 }, { 2, 800, 1 }, { 3, 700, 2 }, { 4, 600, 3 }
	};
	static const struct {
		size_t changed;
		FramePosition to;
		uint64_t watermark;
		size_t kept;
	} cases[] = {
		{ 3, { 5, 592, 3 }, 0, 0 },    // Only the leaf has moved on.
		{ 1, { 9, 800, 1 }, 0, 2 },    // handle was called from another line.
		{ 1, { 2, 784, 1 }, 0, 2 },    // Or with another frame address.
		{ 0, { 1, 900, 0 }, 650, 0 },  // A switch within parse.
		{ 0, { 1, 900, 0 }, 700, 3 },  // One in handle itself.
		{ 0, { 1, 900, 0 }, 790, 3 },  // One that handle's own frame could explain.
		{ 0, { 1, 900, 0 }, 800, 2 },  // One in the loop.
		{ 0, { 1, 900, 0 }, 5000, 0 }, // One on another stack.
	};
	g_autoptr(UnwoundStack) earlier = trace_of(before, 4, 0);

	each(c, cases) {
		g_autoptr(UnwoundStack) trace = trace_of(before, 4, c->watermark);
		trace->positions->at[c->changed] = c->to;
		StackHistory history = {};
		stack_history_add(&history, earlier, false);
		g_assert_cmpuint(stack_history_add(&history, trace, false), ==, c->kept);
		stack_history_clear(&history);
	}
}

TEST(a_wait_without_a_stack_is_known_by_its_place_unless_two_paths_lead_there)
{
	static const FramePosition polling[] = { { 1, 900, 0 }, { 7, 800, 1 }, { 8, 700, 2 } };
	static const FramePosition handling[] = { { 1, 900, 0 }, { 2, 800, 1 }, { 3, 784, 2 } };
	static const FramePosition twin[] = { { 1, 900, 0 }, { 2, 800, 1 }, { 8, 700, 2 } };
	g_autoptr(UnwoundStack) poll = trace_of(polling, 3, 0);
	g_autoptr(UnwoundStack) other = trace_of(twin, 3, 0);
	g_autoptr(UnwoundStack) handle = trace_of(handling, 3, 0);
	StackHistory history = {};

	stack_history_add(&history, poll, true);
	stack_history_add(&history, handle, false);
	g_assert_cmpuint(stack_history_add(&history, handle, false), ==, 0);
	handle->watermark = (struct watermark){ 700, 700, 8 };
	g_assert_cmpuint(stack_history_add(&history, handle, false), ==, 2);
	g_assert_false(stack_history_misses_wait(&history, handle));
	g_assert_true(stack_history_misses_wait(&(StackHistory){}, handle));
	g_assert_false(stack_history_misses_wait(&(StackHistory){}, poll));
	stack_history_add(&history, other, true);
	g_assert_cmpuint(stack_history_add(&history, handle, false), ==, 0);
	stack_history_clear(&history);
}

TEST(the_place_where_a_thread_waits_for_work_is_remembered_however_low_it_lies)
{
	static const FramePosition parked[] = { { 1, 900, 0 }, { 7, 800, 1 }, { 8, 100, 2 } };
	static const FramePosition handling[] = { { 1, 900, 0 }, { 2, 800, 1 }, { 3, 784, 2 } };
	g_autoptr(UnwoundStack) park = trace_of(parked, 3, 0);
	g_autoptr(UnwoundStack) handle = trace_of(handling, 3, 0);
	StackHistory history = {};

	stack_history_add(&history, park, true);
	handle->watermark = (struct watermark){ 700, 100 | WAIT_SP_IDLE, 8 };
	for (int site = 0; site < 2 * WAIT_SITES; site++) {
		g_autoptr(UnwoundStack) read = trace_of(handling, 3, 0);
		read->positions->at[2] = (FramePosition){ 10 + site, 700, 2 };
		g_assert_cmpuint(stack_history_add(&history, handle, false), ==, 2);
		stack_history_add(&history, read, true);
	}
	stack_history_clear(&history);
}

// Begins a new call of the third frame.
static void request(Story *story, int samples, const char *stack)
{
	guint first = story->profile->samples->len;

	work(story, samples, stack);
	g_array_index(story->profile->samples, Sample, first).kept = 2;
}

static int64_t percentile_ms(const json_t *frame, const char *key)
{
	return (field_number(json_object_get(frame, key), "aggressive") + MILLISECOND / 2) /
	       MILLISECOND;
}

TEST(back_to_back_calls_are_runs_of_their_own_with_a_distribution)
{
	Story story = story_begin();

	for (int i = 0; i < 1000; i++)
		request(&story, 1 + i % 100, "main loop handle");
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	const json_t *handle = row(row(report, "paths", 0), "frames", 2);
	g_assert_cmpint(field_number(handle, "runs"), ==, 1000);
	g_assert_cmpint(field_number(row(row(report, "paths", 0), "frames", 1), "runs"), ==, 1);
	g_assert_cmpfloat_with_epsilon(percentile_ms(handle, "p50_ns"), 50, 1.5);
	g_assert_cmpfloat_with_epsilon(percentile_ms(handle, "p99_ns"), 99, 1.5);
}

static void serve(Story *story, int requests, bool told_apart)
{
	for (int i = 0; i < requests; i++) {
		(told_apart ? request : work)(story, 2, "main loop handle parse");
		work(story, 1 + i % 3, "main loop handle reply");
	}
}

TEST(a_rare_stall_comes_first_with_its_time_whether_or_not_requests_can_be_told_apart)
{
	for (int told_apart = 0; told_apart < 2; told_apart++) {
		Story story = story_begin();
		work(&story, 500, "main load");
		serve(&story, 1000, told_apart);
		request(&story, 1, "main loop handle parse");
		int64_t stall_ns = story.now_ns;
		work(&story, 200, "main loop handle:7 rehash");
		serve(&story, 1000, told_apart);
		request(&story, 1, "main loop handle parse");
		block(&story, 90, "fsync", "main loop handle save libc`fsync");
		serve(&story, 100, told_apart);
		work(&story, 500, "main unload");

		g_autoptr(json_t) report = tell(&story, &report_rank, "slow");
		assert_path(report, 1, "rehash", 200);
		assert_path(report, 2, "save", 90);
		g_assert_null(row(report, "paths", 2));
		const json_t *run = row(row(report, "paths", 0), "slow_runs", 0);
		g_assert_cmpstr(field_text(run, "function"), ==, told_apart ? "handle" : "rehash");
		g_assert_cmpstr(field_text(run, "start"), ==,
				text_instant(stall_ns - told_apart * MILLISECOND).s);
		g_assert_cmpint(field_number(row(report, "paths", 0), "slow_run_count"), ==, 1);
	}
}

TEST(calls_that_their_own_waits_show_twice_hide_no_stall)
{
	Story story = story_begin();

	story.profile->period_ns = 20 * MILLISECOND;
	for (int i = 0; i < 200; i++) {
		request(&story, 1, "main loop handle parse");
		block(&story, i == 100 ? 200 : 1, "read", "main loop handle libc`read");
	}
	g_autoptr(json_t) report = tell(&story, &report_rank, "slow");
	g_assert_cmpstr(field_text(row(row(report, "paths", 0), "slow_runs", 0), "function"), ==,
			"handle");
}

TEST(a_pause_of_the_whole_machine_is_not_blamed_on_a_function)
{
	Story story = story_begin();

	serve(&story, 200, true);
	request(&story, 1, "main loop handle parse");
	story.now_ns += 200 * MILLISECOND;
	add_sample(story.profile, story.thread, SAMPLE_CPU, story.now_ns++, 200 * MILLISECOND,
		   "main loop handle parse");
	serve(&story, 200, true);
	g_autoptr(json_t) report = tell(&story, &report_rank, "slow");
	g_autofree char *text = text_of(&report_rank, report);
	g_assert_null(row(report, "paths", 0));
	assert_contains(text, "1 long run is left out");
}

// As for a new thread, until one of the short waits between its requests gets a stack.
TEST(a_run_that_keeps_waiting_at_an_unknown_place_is_no_stall_but_one_such_wait_hides_none)
{
	static const int strides[] = { 1, 100 };

	each(stride, strides) {
		Story story = story_begin();
		request(&story, 200, "main loop handle parse");
		for (int i = 0; i < 200; i += *stride)
			g_array_index(story.profile->samples, Sample, i).flags |=
				SAMPLE_AFTER_UNKNOWN_WAIT;
		serve(&story, 200, true);
		g_autoptr(json_t) report = tell(&story, &report_rank, "slow");
		g_autofree char *text = text_of(&report_rank, report);
		g_assert_cmpint(!row(report, "paths", 0), ==, *stride == 1);
		assert_contains(text, *stride == 1 ? "1 long run is left out as perhaps many" :
						     "1 run of handle");
	}
}

TEST(function_picks_whose_runs_are_compared)
{
	static const char *const cases[][2] = {
		{ "slow function=handle", "1 run of handle" },
		{ "slow function=andl", "rehash" },
		{ "slow function=parse", "No run took much longer" },
		{ "slow function=absent", "No function like absent" }
	};

	each(c, cases) {
		Story story = story_begin();
		serve(&story, 200, true);
		request(&story, 200, "main loop handle rehash");
		serve(&story, 200, true);
		g_autoptr(json_t) report = tell(&story, &report_rank, (*c)[0]);
		g_autofree char *text = text_of(&report_rank, report);
		assert_contains(text, (*c)[1]);
	}
}

// Calls of random lengths around a mean, sampled each millisecond and never told apart.
TEST(chance_alone_makes_no_run_slow)
{
	g_autoptr(GRand) random = seeded_random();
	static const char *const stacks[] = { "main loop handle parse", "main loop handle reply",
					      "main loop timers" };

	for (int round = 0; round < 40; round++) {
		Story story = story_begin();
		double means[3], until = 0;
		each(mean, means)
			*mean = pow(10, g_rand_double_range(random, -1, 1));
		while (until < 4000) {
			int which = g_rand_int_range(random, 0, 3);
			double from = until;
			until -= means[which] * log(1 - g_rand_double(random));
			work(&story, (int)until - (int)from, stacks[which]);
		}
		g_autoptr(json_t) report = tell(&story, &report_rank, "slow");
		g_assert_null(row(report, "paths", 0));
	}
}
