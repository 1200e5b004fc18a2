// The same stacks are idle at one look and a delay at another.
#include "test.h"

#include "judge/judge.h"
#include "model/wait.h"

#define START_NS (100 * SECOND)
#define STEP_NS (200 * MILLISECOND)
#define PARK " runtime.selectgo|/go/src/runtime/select.go runtime.gopark|/go/src/runtime/proc.go"

static const char accepts[] = "[task] main.main|/app/m.go main.serve:10|/app/m.go "
			      "net.(*TCPListener).Accept|/go/src/net/t.go runtime.gopark";
static const char handles[] = "main.serve:12|/app/m.go [task] main.handle|/app/m.go" PARK;
static const char ticks[] = "main.serve:8|/app/m.go [task] main.tick|/app/m.go" PARK;
static const char helps[] = "main.handle|/app/m.go [task] main.fetch|/app/m.go" PARK;
static const char copies[] = "main.handle|/app/m.go [task] io.Copy|/go/src/io/io.go" PARK;

// Times are in milliseconds before the look.
typedef struct {
	const char *stack;
	int waited, lived, owed; // the last is 0 if nothing is
	Reason expected;
	enum target target;
	bool owes_itself;
} Told;

static void add_told(Profile *chunk, GArray *tasks, const Told *told, int64_t look_ns)
{
	Sample sample = { .time_ns = look_ns,
			  .weight = STEP_NS,
			  .waited_ns = STEP_NS,
			  .age_ms = told->waited,
			  .target = told->target,
			  .thread = add_thread(chunk, "app", 1, 1),
			  .stack = add_stack(chunk, told->stack),
			  .count = 1,
			  .flags = SAMPLE_SUM,
			  .kind = SAMPLE_TASK };
	TaskEvidence task = { sample,
			      look_ns,
			      1,
			      true,
			      .id = tasks->len + 1,
			      .owes_itself = told->owes_itself,
			      .since_ns = look_ns - told->waited * MILLISECOND,
			      .born_ns = told->lived ? look_ns - told->lived * MILLISECOND : 0,
			      .owed_ns = told->owed ? look_ns - told->owed * MILLISECOND : 0 };

	g_array_append_val(tasks, task);
}

static Profile *judge_looks(const Told *story, size_t count, int looks, GArray *tasks)
{
	g_autoptr(Judge) judge = judge_new(false);
	g_autoptr(GArray) waits = array_new(WaitEvidence);
	Profile *chunk = profile_new();

	chunk->window = (Span){ START_NS, START_NS + looks * STEP_NS };
	for (int look = 0; look < looks; look++)
		for (size_t i = 0; i < count; i++)
			add_told(chunk, tasks, &story[i], START_NS + look * STEP_NS);
	judge_chunk(judge, chunk, waits, tasks);
	return chunk;
}

static void assert_look(const Told *story, size_t count)
{
	g_autoptr(GArray) tasks = array_new(TaskEvidence);
	g_autoptr(Profile) chunk = judge_looks(story, count, 1, tasks);

	for (size_t i = 0; i < count; i++)
		if (g_array_index(tasks, TaskEvidence, i).sample.reason != story[i].expected)
			g_error("task %zu has reason %d", i,
				g_array_index(tasks, TaskEvidence, i).sample.reason);
}

#define ACCEPTS                                                      \
	{                                                            \
		accepts, 9000, 0, 0, REASON_LISTENS, TARGET_LISTENER \
	}
#define ASSERT_LOOK(...)                                     \
	do {                                                 \
		static const Told story[] = { __VA_ARGS__ }; \
		assert_look(story, G_N_ELEMENTS(story));     \
	} while (0)

TEST(a_connections_task_is_held_up_only_within_a_request)
{
	ASSERT_LOOK(ACCEPTS, { handles, 100, 0, 300, REASON_IN_REQUEST });
	ASSERT_LOOK(ACCEPTS, { handles, 100, 0, 0, REASON_NO_WORK });
	ASSERT_LOOK(ACCEPTS, { handles, 900, 0, 300, REASON_NO_WORK });
	ASSERT_LOOK(ACCEPTS, { handles, 8000, 0, 9000, REASON_LIKE_LONG_POLL });
}

TEST(a_request_to_itself_holds_a_process_up_for_only_a_while)
{
	ASSERT_LOOK(ACCEPTS, { handles, 100, 0, 300, REASON_IN_REQUEST, .owes_itself = true });
	ASSERT_LOOK(ACCEPTS, { handles, 100, 0, 6000, REASON_IN_REQUEST });
	ASSERT_LOOK(ACCEPTS, { handles, 100, 0, 6000, REASON_NO_WORK, .owes_itself = true });
}

TEST(what_a_server_starts_before_it_accepts_serves_no_connection)
{
	ASSERT_LOOK(ACCEPTS, { ticks, 10, 0, 300, REASON_NO_WORK });
}

TEST(a_new_task_among_many_old_ones_at_its_place_is_idle_too)
{
	ASSERT_LOOK(ACCEPTS, { handles, 100, 0, 300, REASON_NO_WORK },
		    { handles, 4000, 0, 300, REASON_NO_WORK },
		    { handles, 4000, 0, 300, REASON_NO_WORK });
}

TEST(only_the_programs_own_tasks_are_made_for_a_request)
{
	ASSERT_LOOK({ helps, 100, 100, 300, REASON_IN_REQUEST },
		    { copies, 100, 100, 300, REASON_NO_WORK });
	ASSERT_LOOK({ helps, 100, 900, 300, REASON_NO_WORK });
}

TEST(tasks_that_stay_are_one_sample_without_error_which_a_window_can_cut)
{
	static const Told three[] = { { ticks, 7000 }, { ticks, 5000 }, { ticks, 10 } };
	g_autoptr(GArray) tasks = array_new(TaskEvidence);
	g_autoptr(Profile) chunk = judge_looks(three, 3, 25, tasks);
	Sample sample = g_array_index(chunk->samples, Sample, 0);

	g_assert_cmpuint(chunk->samples->len, ==, 1);
	g_assert_cmpuint(sample.weight, ==, 15 * SECOND);
	g_assert_cmpuint(sample.noise_us, ==, 0);
	g_assert_true(sample_clip(&sample, (Span){ START_NS, START_NS + SECOND }));
	g_assert_cmpuint(sample.weight, ==, 3 * SECOND);
	g_assert_cmpuint(sample.age_ms, ==, 3000);
}
