// The same calls are idle in one story and a delay in another.
#include "test.h"

#include "judge/judge.h"
#include "model/wait.h"

#define START_NS (100 * SECOND)
#define OWES (WAITED_OWES | WAITED_HAS_LISTENER)
#define LOCAL (-1)

static const char take[] = "worker take libc`pthread_cond_wait";

// A thread's wait, in milliseconds. Threads from 10 on are of a second process.
typedef struct {
	uint32_t tid;
	int start, length;
	const char *syscall, *stack; // without a syscall, it runs
	uint32_t waker;		     // its tid; 0 for a timer
	Reason expected;
	uint32_t flags;
	enum target target;
	uint32_t sample_flags;
	int owed; // when the request came, if not as the wait began; or LOCAL
	int born; // when the thread started, if in this story
} Told;

static uint32_t pid_of(uint32_t tid)
{
	return tid < 10 ? 1 : 10;
}

static void add_told(Profile *chunk, GArray *evidence, const Told *told)
{
	uint32_t thread = add_thread(chunk, told->tid < 10 ? "app" : "db", pid_of(told->tid),
				     told->tid);
	Span span = { START_NS + told->start * MILLISECOND,
		      START_NS + (told->start + told->length) * MILLISECOND };
	if (!told->syscall)
		return (void)add_sample(chunk, thread, SAMPLE_CPU,
					span.start_ns + span_length(span) / 2, span_length(span),
					told->stack);
	int64_t owed_ns = told->owed ? START_NS + told->owed * MILLISECOND : span.start_ns;
	WaitEvidence known = { chunk->samples->len,
			       false,
			       true,
			       told->tid,
			       span.start_ns,
			       span.end_ns,
			       { .id = 100 + told->tid,
				 .owed_id = 200 + told->tid,
				 .flags = told->flags,
				 .asked_ns = told->flags & WAITED_ASKED ? span.start_ns : 0,
				 .owed_ns = told->flags & WAITED_OWES ? owed_ns : 0 } };
	if (told->owed == LOCAL)
		known.facts.owed_ns = 0;
	if (told->born) {
		Thread young = *dict_thread(chunk->dict, thread);
		young.start_ns = START_NS + told->born * MILLISECOND;
		thread = intern_add(&chunk->dict->threads, &young);
	}
	Sample *sample = add_wait(chunk, thread, span.start_ns, span_length(span), told->syscall,
				  told->stack);

	sample->target = told->target;
	sample->flags |= told->sample_flags ?: told->waker ? 0 : SAMPLE_BY_INTERRUPT;
	if (told->waker)
		sample->peer = (SamplePeer){ told->waker, pid_of(told->waker), told->waker };
	g_array_append_val(evidence, known);
	g_array_append_vals(chunk->accounts, &(Account){ span, .thread = thread }, 1);
}

static void assert_story(const Told *story, size_t count, bool is_command)
{
	g_autoptr(Judge) judge = judge_new(is_command);
	g_autoptr(Profile) chunk = profile_new();
	g_autoptr(GArray) evidence = array_new(WaitEvidence);

	chunk->window = (Span){ START_NS, START_NS + 5 * SECOND };
	for (size_t i = 0; i < count; i++)
		add_told(chunk, evidence, &story[i]);
	g_autoptr(GArray) tasks = array_new(TaskEvidence);
	judge_chunk(judge, chunk, evidence, tasks);
	for (size_t i = 0; i < count; i++)
		if (g_array_index(chunk->samples, Sample, i).reason != story[i].expected)
			g_error("wait %zu has reason %d", i,
				g_array_index(chunk->samples, Sample, i).reason);
}

#define ASSERT_STORY(is_command, ...)                                 \
	do {                                                          \
		static const Told story[] = { __VA_ARGS__ };          \
		assert_story(story, G_N_ELEMENTS(story), is_command); \
	} while (0)

TEST(a_sleep_is_a_delay_only_in_the_middle_of_work)
{
	ASSERT_STORY(false, { 1, 0, 1000, "nanosleep", "tick", 0, REASON_TIMER });
	ASSERT_STORY(true, { 1, 0, 1000, "nanosleep", "tick", 0, REASON_COMMAND });
	ASSERT_STORY(true,
		     { 1, 0, 1000, "nanosleep", "tick", 0, REASON_TIMER, WAITED_HAS_LISTENER });
	ASSERT_STORY(false, { 1, 0, 1000, "nanosleep", "tick", 0, REASON_TIMER, OWES },
		     { 2, 0, 1000, "nanosleep", "handle", 0, REASON_IN_REQUEST,
		       OWES | WAITED_HAS_SENT });
}

TEST(a_condition_is_a_queue_if_those_who_end_it_do_the_same_work)
{
	ASSERT_STORY(false, { 1, 0, 500, "futex", take, 2, REASON_QUEUE },
		     { 2, 0, 499, "nanosleep", "worker query", 0, REASON_WAITED_ON },
		     { 2, 500, 500, "futex", take, 1, REASON_QUEUE },
		     { 1, 501, 498, "nanosleep", "worker query", 0, REASON_WAITED_ON });
}

TEST(a_holders_short_sleeps_are_delays_while_another_thread_waits)
{
	ASSERT_STORY(false, { 1, 0, 200, "futex", "order libc`pthread_mutex_lock", 2, REASON_LOCK },
		     { 2, 0, 65, "nanosleep", "order write", 0, REASON_WAITED_ON },
		     { 2, 66, 65, "nanosleep", "order write", 0, REASON_WAITED_ON },
		     { 2, 132, 65, "nanosleep", "order write", 0, REASON_WAITED_ON },
		     { 2, 300, 65, "nanosleep", "rest", 0, REASON_TIMER });
}

TEST(whoever_ends_a_stop_has_not_held_the_server_up)
{
	ASSERT_STORY(false,
		     { 10, 0, 900, "epoll_wait",
		       "main libc`epoll_wait k`get_signal k`do_signal_stop", 1,
		       REASON_STOPPED_SERVER, WAITED_HAS_LISTENER },
		     { 1, 0, 899, "nanosleep", "script pause", 0, REASON_TIMER });
}

TEST(a_datagram_is_an_answer_only_in_the_middle_of_a_request)
{
	ASSERT_STORY(false,
		     { 1, 0, 900, "recvfrom", "resolve", 0, REASON_IN_REQUEST,
		       OWES | WAITED_HAS_SENT, TARGET_DATAGRAM },
		     { 2, 0, 900, "recvfrom", "collect", 0, REASON_LISTENS, OWES,
		       TARGET_DATAGRAM });
}

TEST(an_event_loop_that_answers_after_a_threads_work_was_held_up_by_it)
{
	enum { LOOP = WAITED_ON_LISTENER | WAITED_IN_EPOLL | OWES };

	ASSERT_STORY(
		false,
		{ 1, 0, 301, "epoll_wait", "main", 2, REASON_HANDED_OVER, LOOP, TARGET_LISTENER },
		{ 2, 0, 300, "nanosleep", "worker fetch", 0, REASON_WAITED_ON, OWES },
		{ 1, 302, 900, "epoll_wait", "main", 0, REASON_LISTENS, LOOP, TARGET_LISTENER });
}

TEST(a_robust_mutex_is_a_lock)
{
	ASSERT_STORY(false, { 1, 0, 900, "futex", "pay libc`__pthread_mutex_lock_full", 0,
			      REASON_LOCK, 0, 0, SAMPLE_OPEN });
}

TEST(spare_workers_are_idle_even_while_others_owe_answers)
{
	ASSERT_STORY(false, { 1, 0, 500, "futex", take, 2, REASON_FED, OWES | WAITED_HAS_SENT },
		     { 2, 0, 499, "accept4", "main", 0, REASON_LISTENS, OWES | WAITED_ON_LISTENER,
		       TARGET_LISTENER });
}

TEST(followers_of_a_leader_that_listens_are_idle)
{
	ASSERT_STORY(false, { 1, 0, 500, "futex", take, 2, REASON_NO_WORK },
		     { 2, 0, 499, "epoll_wait", "worker lead", 0, REASON_LISTENS,
		       WAITED_ON_LISTENER, TARGET_LISTENER },
		     { 2, 600, 500, "futex", take, 0, REASON_NO_WORK, 0, 0, SAMPLE_OPEN });
}

TEST(a_wait_between_two_jobs_is_a_delay_without_any_socket)
{
	ASSERT_STORY(false, { 2, 0, 1000, "nanosleep", "main pace", 0, REASON_TIMER },
		     { 1, 0, 1001, "futex", take, 2, REASON_NO_WORK },
		     { 1, 1002, 300, "nanosleep", "worker back_off", 0, REASON_AWAY },
		     { 2, 1002, 1000, "nanosleep", "main pace", 0, REASON_TIMER },
		     { 1, 1303, 700, "futex", take, 2, REASON_NO_WORK });
}

TEST(a_client_that_polls_is_idle_in_its_pauses)
{
	enum { ASKED = WAITED_ASKED | WAITED_ANSWERED };

	ASSERT_STORY(false,
		     { 10, 0, 999, "epoll_wait", "main", 0, REASON_LISTENS, WAITED_ON_LISTENER,
		       TARGET_LISTENER },
		     { 1, 998, 3, "read", "ask", 10, REASON_UNSEEN_WORK, ASKED, TARGET_SERVER },
		     { 1, 1002, 990, "nanosleep", "pause", 0, REASON_TIMER },
		     { 10, 1002, 997, "epoll_wait", "main", 0, REASON_LISTENS, WAITED_ON_LISTENER,
		       TARGET_LISTENER },
		     { 1, 1998, 3, "read", "ask", 10, REASON_UNSEEN_WORK, ASKED, TARGET_SERVER });
}

TEST(a_late_answer_is_new_work_only_if_the_server_has_rested_meanwhile)
{
	enum { ASKED = WAITED_ASKED | WAITED_ANSWERED };

	ASSERT_STORY(false,
		     { 10, 0, 100, "epoll_wait", "main", 0, REASON_LISTENS, WAITED_ON_LISTENER,
		       TARGET_LISTENER },
		     { 10, 1000, 900, NULL, "main script" },
		     { 1, 1000, 900, "read", "ask", 10, REASON_BUSY_PEER, ASKED, TARGET_SERVER },
		     { 1, 1901, 100, "nanosleep", "pause", 0, REASON_TIMER },
		     { 10, 2002, 900, NULL, "main script" },
		     { 1, 2002, 900, "read", "ask", 10, REASON_BUSY_PEER, ASKED, TARGET_SERVER });
	ASSERT_STORY(
		false,
		{ 10, 0, 2901, "epoll_wait", "main", 0, REASON_LISTENS, WAITED_ON_LISTENER,
		  TARGET_LISTENER },
		{ 1, 1000, 900, "read", "take", 10, REASON_RESTING_PEER, ASKED, TARGET_SERVER },
		{ 1, 1901, 100, "nanosleep", "work", 0, REASON_AWAY },
		{ 1, 2002, 900, "read", "take", 10, REASON_RESTING_PEER, ASKED, TARGET_SERVER });
}

TEST(an_event_loop_is_held_up_only_while_it_owes_and_awaits)
{
	enum { LOOP = WAITED_ON_LISTENER | WAITED_IN_EPOLL };

	ASSERT_STORY(false,
		     { 1, 0, 900, "epoll_wait", "main", 0, REASON_UPSTREAM,
		       LOOP | OWES | WAITED_ASKED, TARGET_SERVER },
		     { 1, 1000, 900, "epoll_wait", "main", 0, REASON_LISTENS, LOOP | WAITED_ASKED,
		       TARGET_SERVER },
		     { 1, 2000, 900, "epoll_wait", "main", 0, REASON_LISTENS, LOOP | OWES,
		       TARGET_LISTENER });
}

TEST(a_question_is_judged_by_what_the_other_end_does)
{
	enum { ASKED = WAITED_ASKED | WAITED_ANSWERED };

	ASSERT_STORY(false,
		     { 1, 0, 2000, "read", "ask", 10, REASON_BUSY_PEER, ASKED, TARGET_SERVER },
		     { 10, 0, 1999, "fsync", "commit", 0, REASON_IN_KERNEL, 0, TARGET_FILE,
		       SAMPLE_UNINTERRUPTIBLE });
	ASSERT_STORY(false,
		     { 1, 0, 2000, "read", "ask", 10, REASON_RESTING_PEER, ASKED, TARGET_SERVER },
		     { 10, 0, 1999, "epoll_wait", "main", 0, REASON_LISTENS, WAITED_ON_LISTENER,
		       TARGET_LISTENER });
	ASSERT_STORY(false, { 1, 0, 2000, "read", "ask", 0, REASON_REMOTE, ASKED, TARGET_SERVER });
}

TEST(a_session_that_awaits_its_client_is_not_idle_while_it_holds_a_lock)
{
	ASSERT_STORY(false,
		     { 1, 0, 2000, "futex", "update libc`pthread_mutex_lock", 2, REASON_LOCK },
		     { 2, 0, 1990, "read", "session", 10, REASON_WAITED_ON, WAITED_ON_CLIENT,
		       TARGET_CLIENT },
		     { 2, 1991, 5, "fsync", "commit", 0, REASON_IN_KERNEL, 0, TARGET_FILE,
		       SAMPLE_UNINTERRUPTIBLE },
		     { 10, 0, 1980, "nanosleep", "main think", 0, REASON_WAITED_ON },
		     { 3, 0, 2000, "read", "session", 0, REASON_LISTENS, WAITED_ON_CLIENT,
		       TARGET_CLIENT, SAMPLE_OPEN });
}

TEST(a_holder_can_wait_again_before_the_thread_that_it_woke_is_seen_to_wake)
{
	ASSERT_STORY(false,
		     { 1, 0, 2000, "futex", "update libc`pthread_mutex_lock", 2, REASON_LOCK },
		     { 2, 0, 1990, "read", "session", 10, REASON_WAITED_ON, WAITED_ON_CLIENT,
		       TARGET_CLIENT },
		     { 2, 1999, 500, "read", "session", 10, REASON_LISTENS, WAITED_ON_CLIENT,
		       TARGET_CLIENT });
	ASSERT_STORY(false,
		     { 1, 0, 2000, "futex", "update libc`pthread_mutex_lock", 2, REASON_LOCK },
		     { 2, 0, 1990, "nanosleep", "update think", 0, REASON_WAITED_ON },
		     { 2, 1999, 500, "futex", "update libc`pthread_mutex_lock", 1, REASON_LOCK });
}

TEST(a_thread_that_awaited_news_before_a_request_came_does_not_hold_it)
{
	enum { SERVES = OWES | WAITED_HAS_SENT };
	static const char news[] = "session send_log libc`futex_wait";

	ASSERT_STORY(false, { 1, 0, 100, "futex", news, 0, REASON_TIMER, WAITED_HAS_SENT },
		     { 1, 101, 2000, "futex", news, 0, REASON_TIMER, SERVES, .owed = 150 },
		     { 1, 2102, 2000, "futex", news, 0, REASON_TIMER, SERVES, .owed = 150 });
	// It came later, a look missed the request, it was away, or each wait has a new request.
	ASSERT_STORY(false,
		     { 1, 200, 2000, "futex", news, 0, REASON_IN_REQUEST, SERVES, .owed = 150 });
	ASSERT_STORY(false, { 1, 200, 100, "futex", news, 0, REASON_TIMER, WAITED_HAS_SENT },
		     { 1, 301, 2000, "futex", news, 0, REASON_IN_REQUEST, SERVES, .owed = 150 });
	ASSERT_STORY(false, { 1, 0, 100, "futex", news, 0, REASON_TIMER, WAITED_HAS_SENT },
		     { 1, 200, 2000, "futex", news, 0, REASON_IN_REQUEST, SERVES, .owed = 150 });
	ASSERT_STORY(false, { 1, 0, 100, "futex", news, 0, REASON_TIMER, WAITED_HAS_SENT },
		     { 1, 101, 100, "futex", news, 0, REASON_TIMER, SERVES },
		     { 1, 202, 2000, "futex", news, 0, REASON_IN_REQUEST, SERVES });
}

TEST(a_new_thread_holds_a_local_request_though_it_has_run_for_a_while)
{
	static const char lock[] = "session update libc`futex_wait",
			  tick[] = "tick libc`futex_wait";

	ASSERT_STORY(false,
		     { 1, 1000, 3000, "futex", lock, 0, REASON_IN_REQUEST, OWES, 0, SAMPLE_OPEN,
		       LOCAL, 1 },
		     { 2, 1000, 3000, "futex", "old libc`futex_wait", 0, REASON_TIMER, OWES,
		       .owed = LOCAL },
		     { 3, 2, 900, "futex", tick, 0, REASON_TIMER, .born = 1 },
		     { 3, 1000, 3900, "futex", tick, 0, REASON_TIMER, OWES, .owed = LOCAL,
		       .born = 1 });
}

// What a wait in a call on /x names, in the cgroup /limited, whose memory.high is that many pages.
static void assert_named(const char *stack, enum target target, uint64_t pages,
			 const char *expected)
{
	g_autoptr(Judge) judge = judge_new(false);
	g_autoptr(Profile) chunk = profile_new();
	g_autoptr(GArray) evidence = array_new(WaitEvidence);
	g_autoptr(GArray) tasks = array_new(TaskEvidence);
	Dict *dict = chunk->dict;
	Thread thread = { 1, .labels[LABEL_CGROUP] = dict_add_string(dict, "/limited") };
	Sample *sample = add_wait(chunk, intern_add(&dict->threads, &thread), 0, 1, "read", stack);

	sample->flags |= SAMPLE_UNINTERRUPTIBLE;
	sample->target = target;
	sample->waiting_on = dict_add_string(dict, "/x");
	g_array_append_vals(evidence, &(WaitEvidence){ .has_facts = true, .memory.amount = pages },
			    1);
	judge_chunk(judge, chunk, evidence, tasks);
	g_assert_cmpstr(dict_string(dict, sample->waiting_on), ==, expected);
	g_assert_cmpint(!!sample->limit, ==, pages && g_str_equal(expected, "/limited"));
}

TEST(a_memory_limit_is_named_unless_the_wait_is_in_a_call_on_a_file)
{
	static const char held_back[] = "main k`mem_cgroup_handle_over_high";

	for (enum target target = TARGET_NONE; target <= TARGET_EVENTS; target++) {
		assert_named(held_back, target, 5120, "/limited");
		assert_named(held_back, target, 0, "/limited");
		assert_named("main k`io_schedule", target, 5120,
			     target == TARGET_FILE ? "/x" : "/limited");
		assert_named("main k`io_schedule", target, 0, "/x");
	}
}
