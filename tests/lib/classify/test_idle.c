// Which waits are hidden, and what is said of them.
#include "story.h"

#include "classify/reasons.h"
#include "model/wait.h"
#include "store/excerpt.h"

static bool is_idle(const IdleRules *rules, const char *syscall, const char *stack, int flags)
{
	Story story = story_begin();
	g_autoptr(Profile) profile = story.profile;
	Sample *sample = block(&story, 1, syscall, stack);

	sample->flags |= flags;
	idle_mark(rules, profile);
	return sample->flags & SAMPLE_IDLE;
}

TEST(waiting_for_work_is_idle_and_waiting_in_work_is_not)
{
	static const struct {
		bool idle;
		const char *syscall, *stack;
		int flags;
	} cases[] = {
		{ true, "epoll_wait", "main libc`epoll_wait" },
		{ true, "accept4", "main libc`accept4" },
		{ true, "wait4", "main libc`waitpid" },
		{ true, "futex", "worker libc`pthread_cond_timedwait" },
		{ true, "futex", "main libc`libc.so.6+0x85da0", SAMPLE_JOIN },
		{ true, "read", "main libc`read k`n_tty_read" },
		{ true, "restart_syscall", "main libc`poll k`do_restart_poll k`do_sys_poll" },
		{ true, "poll", "main libc`poll", SAMPLE_TIMER },
		{ true, "futex", "worker <std::thread::thread::Thread>::park libc`syscall" },
		{ true, "pselect6", "_PyEval_EvalFrameDefault libc`select" },
		{ true, "futex",
		  "/usr/bin/python3.11`f /srv/grpc.so`next libc`pthread_cond_timedwait" },
		{ false, "futex",
		  "/usr/bin/python3.11`f libc`pthread_cond_timedwait k`futex_wait" },
		{ false, "futex", "/lib/libpython3.12.so.1.0`f libc`pthread_cond_wait" },
		{ false, "pselect6", "_PyEval_EvalFrameDefault libc`select", SAMPLE_TIMER },
		{ false, "restart_syscall", "retry libc`nanosleep k`hrtimer_nanosleep_restart" },
		{ false, "futex", "handle libc`pthread_mutex_lock" },
		{ true, "futex", "run|/srv/a.py Queue.get|/lib/queue.py libc`sem_wait" },
		{ false, "read", "run|/srv/a.py Queue.get|/srv/client.py libc`read" },
		{ true, "futex", "_PyEval_EvalFrameDefault wait|/lib/threading.py libc`sem_wait" },
		{ false, "futex", "_PyEval_EvalFrameDefault wait|/srv/a.py libc`sem_wait" },
		{ true, "futex", "/lib/libjvm.so`PosixSemaphore::wait libc`sem_wait" },
		{ false, "futex", "main PosixSemaphore::wait libc`sem_wait" },
		{ false, "read", "main os::Disk::park SimpleQueue_get libc`read" },
		{ true, "poll", "main create_connection sock_recv_loop libc`poll" },
		{ false, "poll", "create_connection|/lib/socket.py libc`poll" },
		// Each of these has the arguments of a join.
		{ true, "futex",
		  "libc`start_thread main libc`libc.so.6+0x8ada0 libc`libc.so.6+0x85f16",
		  SAMPLE_JOIN },
		{ true, "futex", "app+0x10 app+0x20 app+0x30", SAMPLE_JOIN },
		{ false, "futex", "libc`start_thread take libc`syscall", SAMPLE_JOIN },
		{ false, "futex", "libc`start_thread take futex_wait", SAMPLE_JOIN },
		{ false, "futex", "libc`libc.so.6+0x891f5 app+0x20", SAMPLE_JOIN },
		{ false, "futex", "start_thread take futex_wait", SAMPLE_JOIN },
		{ false, "futex", "take libc`pthread_barrier_wait libc`libc.so.6+0x85f16",
		  SAMPLE_JOIN },
		{ false, "futex", "take_gil libc`pthread_cond_timedwait" },
		{ false, "poll", "libc`getaddrinfo libc`poll" },
		{ false, "read", "handle libc`read k`pipe_read" },
		{ false, "clock_nanosleep", "retry libc`nanosleep" },
		{ false, "epoll_wait", "main libc`epoll_wait k`do_swap_page",
		  SAMPLE_UNINTERRUPTIBLE },
	};
	g_autoptr(IdleRules) rules = idle_rules_load(NULL, NULL);

	each(c, cases)
		if (is_idle(rules, c->syscall, c->stack, c->flags) != c->idle)
			g_error("wrong verdict on %s", c->stack);
}

TEST(a_users_idle_rules_come_first_however_the_file_was_saved)
{
	g_autofree char *path = scratch_file(
		"rules",
		"\xef\xbb\xbf# mine\r\n\r\nidle  function=next_job* syscall=read\r\nbusy\tfunction=ask_db # waits",
		-1);
	g_autoptr(IdleRules) rules = idle_rules_load(path, NULL);

	g_assert_true(is_idle(rules, "read", "next_job_v2 libc`read", 0));
	g_assert_false(is_idle(rules, "write", "next_job_v2 libc`write", 0));
	g_assert_false(is_idle(rules, "poll", "ask_db libc`poll", 0));

	g_autofree char *bad = scratch_file("rules", "idle syscall=read\nidle fnction=x\n", -1);
	g_autoptr(GError) error = NULL;
	g_assert_null(idle_rules_load(bad, &error));
	assert_contains(error->message, "rules:2: \"fnction\" is not one of: syscall, function");
}

TEST(a_file_of_idle_rules_has_its_own_limit)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	for (int i = 1; i <= 64; i++)
		g_string_append_printf(text, "idle function=job%d\n", i);
	g_autofree char *full = scratch_file("rules", text->str, -1);
	g_autoptr(IdleRules) rules = idle_rules_load(full, NULL);
	g_assert_true(is_idle(rules, "read", "job64 libc`read", 0));
	g_assert_true(is_idle(rules, "epoll_wait", "main libc`epoll_wait", 0));

	g_string_append(text, "idle function=job65\n");
	g_autofree char *over = scratch_file("rules", text->str, -1);
	g_assert_null(idle_rules_load(over, &error));
	assert_contains(error->message, "rules:65: more than 64 conditions");
}

TEST(a_stored_reason_goes_after_the_users_rules_and_before_ours)
{
	g_autofree char *path = scratch_file("reasons.rules", "idle function=mine\n", -1);
	g_autoptr(IdleRules) rules = idle_rules_load(path, NULL);
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);
	static const struct {
		const char *syscall, *stack;
		Reason reason;
		uint32_t marks;
	} cases[] = {
		{ "epoll_wait", "main", REASON_UPSTREAM, 0 },
		{ "nanosleep", "main", REASON_TIMER, SAMPLE_IDLE },
		{ "read", "main", REASON_REMOTE, SAMPLE_UNCLEAR },
		{ "read", "mine", REASON_IN_REQUEST, SAMPLE_IDLE | SAMPLE_BY_RULE },
		// From a later release.
		{ "epoll_wait", "main", REASON_FIRST_IDLE - 1, 0 },
		{ "read", "main", REASON_FIRST_UNCLEAR - 1, SAMPLE_IDLE },
		{ "read", "main", 1000, SAMPLE_UNCLEAR },
	};

	each(c, cases)
		add_wait(profile, thread, c - cases, 1, c->syscall, c->stack)->reason = c->reason;
	idle_mark(rules, profile);
	each(c, cases) {
		const Sample *sample = &g_array_index(profile->samples, Sample, c - cases);
		g_assert_cmpuint(sample->flags & SAMPLE_MARKS, ==, c->marks);
		g_assert_nonnull(reason_text(sample));
	}
}

TEST(the_last_part_of_a_wait_decides_for_all)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);
	static const uint32_t flags[] = { 0, SAMPLE_OPEN, SAMPLE_OPEN | SAMPLE_CONTINUES,
					  SAMPLE_CONTINUES };

	for (int part = 0; part < 4; part++) {
		Sample *sample = add_wait(profile, thread, part * SECOND, SECOND, "futex", "main");
		sample->flags |= flags[part];
		sample->reason = part == 3 ? REASON_QUEUE : REASON_NO_WORK;
	}
	idle_mark(NULL, profile);
	for (int part = 0; part < 4; part++)
		g_assert_cmpint(!!(g_array_index(profile->samples, Sample, part).flags &
				   SAMPLE_IDLE),
				==, part == 0);
}

TEST(what_an_imported_file_says_goes_after_the_users_rules_and_before_ours)
{
	g_autofree char *path = scratch_file("said.rules", "busy function=mine\n", -1);
	g_autoptr(IdleRules) rules = idle_rules_load(path, NULL);
	g_autoptr(Profile) profile = profile_new();
	uint32_t thread = add_thread(profile, "app", 1, 1);

	add_wait(profile, thread, 0, 1, "fsync", "main")->flags |= SAMPLE_SAID_IDLE;
	add_wait(profile, thread, 1, 1, "epoll_wait", "main");
	add_wait(profile, thread, 2, 1, "epoll_wait", "main")->flags |= SAMPLE_SAID_BUSY;
	add_wait(profile, thread, 3, 1, "epoll_wait", "mine")->flags |= SAMPLE_SAID_IDLE;
	idle_mark(rules, profile);
	for (guint i = 0; i < profile->samples->len; i++)
		g_assert_cmpint(!!(g_array_index(profile->samples, Sample, i).flags & SAMPLE_IDLE),
				==, i < 2);
}

TEST(a_store_marks_what_it_loads_by_its_own_rules_and_not_by_the_writers)
{
	g_autofree char *path = scratch_file("store.rules",
					     "busy syscall=poll\nidle syscall=read\n", -1);
	g_autoptr(IdleRules) rules = idle_rules_load(path, NULL);
	g_autoptr(Query) query = query_new();
	Story story = story_begin();
	g_autoptr(Profile) profile = story.profile;

	block(&story, 1, "poll", "main");
	block(&story, 1, "read", "main");
	profile->window = (Span){ 0, story.now_ns };
	idle_mark(NULL, profile);
	g_autoptr(GBytes) bytes = excerpt_write(profile);
	g_autoptr(Store) store = excerpt_open(bytes, "excerpt", NULL);
	for (int has_rules = 0; has_rules < 2; has_rules++) {
		store_set_idle_rules(store, has_rules ? rules : NULL);
		g_autoptr(Profile) loaded = store_load(store, profile->window, query, NULL);
		g_assert_cmpuint(loaded->samples->len, ==, 2);
		array_each(const Sample, sample, loaded->samples)
			g_assert_cmpint(!!(sample->flags & SAMPLE_IDLE), ==,
					g_str_equal(dict_string(loaded->dict, sample->syscall),
						    has_rules ? "read" : "poll"));
	}
}
