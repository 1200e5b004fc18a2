// From a wait to its cause, and the verdict.
#include "story.h"

#include "abi/waited.h"
#include "store/excerpt.h"

enum { FRONT = 10, DATABASE = 20, BATCH = 30, STRANGER_UID = 7 };

static Sample *add_delay(Profile *profile, uint32_t pid, int64_t start_ms, int64_t length_ms,
			 const char *syscall, const char *stack)
{
	const char *name = pid == FRONT ? "front" : pid == DATABASE ? "db" : "batch";
	Thread thread = *dict_thread(profile->dict, add_thread(profile, name, pid, pid));

	thread.owner = pid == BATCH ? STRANGER_UID : 0;
	Sample *sample = add_wait(profile, intern_add(&profile->dict->threads, &thread),
				  start_ms * MILLISECOND, length_ms * MILLISECOND, syscall, stack);
	sample->reason = REASON_IN_REQUEST;
	return sample;
}

static void set_waker(Profile *profile, Sample *sample, uint32_t pid, const char *name)
{
	sample->peer = (SamplePeer){ pid, pid, pid, dict_add_string(profile->dict, name) };
	sample->flags |= pid == BATCH ? 0 : SAMPLE_OWN_PEER;
}

// The front asks the database, whose wait for a lock times out once, and the batch job holds that.
static Store *open_incident(void)
{
	g_autoptr(Profile) profile = profile_new();
	Sample *asks = add_delay(profile, FRONT, 0, 3000, "read", "main reserve libc`read");

	asks->target = TARGET_SERVER;
	asks->waiting_on = dict_add_string(profile->dict, "10.0.0.1:5432");
	set_waker(profile, asks, DATABASE, "db");
	const char *locks = "main update LockRow WaitForLatch libc`epoll_wait";
	add_delay(profile, DATABASE, 10, 2000, "epoll_wait", locks)->flags |= SAMPLE_BY_INTERRUPT;
	set_waker(profile, add_delay(profile, DATABASE, 2011, 980, "epoll_wait", locks), BATCH,
		  "batch");
	add_delay(profile, BATCH, 0, 2990, "nanosleep", "main reprice call_api libc`nanosleep");
	profile->window = (Span){ 0, 3 * SECOND };
	g_autoptr(GBytes) bytes = excerpt_write(profile);
	return excerpt_open(bytes, "incident", NULL);
}

static json_t *rank_incident(const char *name, const char *value, int64_t viewer)
{
	g_autoptr(Store) store = open_incident();
	g_autoptr(Query) query = query_new();

	g_assert_true(query_set(query, FOR_RANK, name, value, NULL));
	query->viewer = viewer;
	g_autoptr(Profile) profile = store_load(store, (Span){ 0, 3 * SECOND }, query, NULL);
	return report_build(&report_rank, profile, query);
}

static void assert_chain(const json_t *report, const char *expected)
{
	g_autoptr(GString) found = g_string_new(culprit_of(row(report, "paths", 0)));

	json_each(hop, json_object_get(row(report, "paths", 0), "chain"))
		g_string_append_printf(found, " > %s %d %s", field_text(hop, "process"),
				       (int)field_number(hop, "pid"), culprit_of(hop));
	g_assert_cmpstr(found->str, ==, expected);
	g_assert_cmpuint(json_array_size(json_object_get(report, "paths")), ==, 1);
}

TEST(one_cause_is_one_finding_whose_chain_ends_at_it)
{
	g_autoptr(json_t) report = rank_incident("limit", "9", EVERYONE);
	g_autofree char *text = text_of(&report_rank, report);

	assert_chain(report, "reserve > db 20 LockRow > batch 30 call_api");
	g_assert_cmpint(field_number(row(report, "paths", 0), "cost"), ==,
			field_number(report, "total"));
	g_assert_true(g_str_has_prefix(
		text, "Held up: front waits while batch 30 sleeps in call_api.\n"));
	assert_contains(text, "waits for db at 10.0.0.1:5432; a client awaits its answer");
	assert_contains(text, "batch 30 sleeps in reprice > call_api <- look here\n");
}

static json_t *rank_whole(Profile *profile)
{
	g_autoptr(Query) query = query_new();

	profile->window = (Span){ 0, 4 * SECOND };
	return report_build(&report_rank, profile, query);
}

TEST(a_deadlock_that_a_signal_has_ended_is_a_cycle)
{
	g_autoptr(Profile) profile = profile_new();

	add_delay(profile, FRONT, 0, 3000, "futex", "main order libc`pthread_mutex_lock")
		->peer.tid = DATABASE;
	add_delay(profile, DATABASE, 0, 3000, "futex", "main refund libc`pthread_mutex_lock")
		->peer.tid = FRONT;
	g_autoptr(json_t) report = rank_whole(profile);

	g_assert_cmpstr(field_text(row(report, "paths", 0), "chain_end"), ==, "cycle");
}

TEST(many_behind_an_unknown_holder_do_not_hide_what_that_waits_for)
{
	g_autoptr(Profile) profile = profile_new();

	for (uint32_t tid = FRONT + 1; tid < FRONT + 9; tid++) {
		Sample *waits = add_wait(profile, add_thread(profile, "front", FRONT, tid), 0,
					 4 * SECOND, "futex", "main log libc`pthread_mutex_lock");
		waits->flags |= SAMPLE_OPEN;
		waits->reason = REASON_LOCK;
	}
	Sample *writes = add_delay(profile, FRONT, 0, 4000, "write", "main log libc`write");
	writes->flags |= SAMPLE_OPEN | SAMPLE_OTHER_END;
	writes->peer.pid = DATABASE;
	add_delay(profile, DATABASE, 0, 4000, "nanosleep", "main rotate libc`nanosleep");
	g_autoptr(json_t) report = rank_whole(profile);

	assert_chain(report, "log > db 20 rotate");
}

// Returns the database's wait.
static Sample *add_request(Profile *profile, int64_t start_ms, int64_t length_ms)
{
	set_waker(profile,
		  add_delay(profile, FRONT, start_ms, length_ms, "read", "main reserve libc`read"),
		  DATABASE, "db");
	Sample *waits = add_delay(profile, DATABASE, start_ms, length_ms - 10, "read",
				  "main update libc`read");

	set_waker(profile, waits, BATCH, "batch");
	return waits;
}

TEST(a_wait_whose_cause_lies_before_the_window_leaves_the_chain_to_later_ones)
{
	g_autoptr(Profile) profile = profile_new();
	Sample *early = add_request(profile, 0, 2000);

	early->flags |= SAMPLE_CONTINUES;
	early->waited_ns = 3 * SECOND;
	add_request(profile, 2500, 1500);
	add_delay(profile, BATCH, 2500, 1480, "nanosleep", "main reprice call_api libc`nanosleep");
	g_autoptr(json_t) report = rank_whole(profile);

	assert_chain(report, "reserve > db 20 update > batch 30 call_api");
}

TEST(a_selection_keeps_the_whole_chain_and_only_its_own_cost)
{
	static const char *const selections[][2] = { { "comm", "front" },
						     { "waiting-on", "*:5432" } };

	each(selection, selections) {
		g_autoptr(json_t) report = rank_incident((*selection)[0], (*selection)[1],
							 EVERYONE);
		assert_chain(report, "reserve > db 20 LockRow > batch 30 call_api");
		g_assert_cmpint(field_number(report, "total"), ==, 3 * SECOND);
	}
}

TEST(a_chain_ends_before_another_users_process)
{
	g_autoptr(json_t) report = rank_incident("comm", "front", 0);
	g_autofree char *json = json_dumps(report, 0);

	assert_chain(report, "reserve > db 20 LockRow");
	g_assert_null(strstr(json, "batch"));
	g_assert_null(strstr(json, "call_api"));
}

TEST(an_all_clear_is_given_only_where_dwell_can_see)
{
	static const struct {
		const char *stack, *verdict;
		Reason reason;
		bool has_lost;
	} cases[] = {
		{ "main tick", "Nothing is held up.", REASON_TIMER },
		{ "main tick", "No thread was seen held up, but samples were lost.", REASON_TIMER,
		  true },
		{ "main poll", "No thread was seen held up, but some waits are unclear.",
		  REASON_REMOTE },
		{ "runtime.sysmon",
		  "No thread was seen held up, but dwell cannot see what the tasks of app wait for.",
		  REASON_PARKED },
		{ "main back_off", "Held up: app sleeps in back_off.", REASON_AWAY },
	};

	each(c, cases) {
		Story story = story_begin();
		block(&story, 1000, "nanosleep", c->stack)->reason = c->reason;
		story.profile->lost[LOSS_RING_FULL] = c->has_lost;
		g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
		g_assert_cmpstr(field_text(report, "verdict"), ==, c->verdict);
		g_assert_cmpint(field_is_set(report, "all_clear"), ==, c == cases);
		g_assert_cmpuint(json_array_size(json_object_get(report, "unclear")), ==,
				 c->reason == REASON_REMOTE);
	}
}

TEST(a_run_that_may_be_several_calls_gets_no_length)
{
	static const struct {
		const char *call;
		int calls_in_a_row;
		const char *line;
	} cases[] = {
		{ "main serve handle libc`nanosleep", 1, "runs  5 of 300 ms on average" },
		{ "main serve handle libc`nanosleep", 3 },
	};

	each(c, cases) {
		Story story = story_begin();
		for (int i = 0; i < 5; i++) {
			block(&story, 100, "epoll_wait", "main serve libc`epoll_wait");
			for (int call = 0; call < c->calls_in_a_row; call++)
				block(&story, 300, "nanosleep", c->call);
		}
		block(&story, 100, "epoll_wait", "main serve libc`epoll_wait");
		g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
		g_autofree char *text = text_of(&report_rank, report);
		g_assert_cmpint(!!strstr(text, c->line ?: "runs "), ==, !!c->line);
	}
}

TEST(a_pattern_that_no_wait_fits_gives_no_all_clear)
{
	g_autoptr(json_t) report = rank_incident("waiting-on", "*:6379", EVERYONE);

	g_assert_false(field_is_set(report, "all_clear"));
}

TEST(the_limit_does_not_change_the_verdict)
{
	Story story = story_begin();

	for (int i = 0; i < 7; i++)
		block(&story, 100, "nanosleep", "main retry")->reason = REASON_AWAY;
	block(&story, 600, "nanosleep", "main back_off")->reason = REASON_AWAY;
	block(&story, 60000, "nanosleep", "main tick")->reason = REASON_TIMER;
	g_autoptr(json_t) report = tell(&story, &report_rank, "limit=1");
	g_assert_cmpstr(culprit_of(row(report, "paths", 0)), ==, "retry");
	g_assert_cmpstr(field_text(report, "verdict"), ==, "Held up: app sleeps in back_off.");
}
