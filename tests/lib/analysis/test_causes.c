// Why a thread waited, who is stuck, and what a command's end waited for.
#include "story.h"

#include "classify/wait_kind.h"
#include "store/excerpt.h"

TEST(each_kind_of_wait_is_told_from_its_frames)
{
	static const char *const cases[][3] = {
		{ "lock", "futex", "main libc`pthread_mutex_lock k`futex_wait" },
		{ "lock", "epoll_wait", "main LockAcquire WaitLatch libc`epoll_wait" },
		{ "sleep", "nanosleep", "main ProcSleep libc`nanosleep" },
		{ "pipe", "read", "main Garage::park libc`read k`pipe_read" },
		{ "pipe", "read", "main time_sleep_stats await_sem_wait libc`read k`pipe_read" },
		{ "event", "poll", "main sock_recv_loop libc`poll" },
		{ "network", "poll", "main /bin/python3.11`sock_recv_into libc`poll" },
		{ "condition", "futex", "main /bin/python3-relay`f libc`pthread_cond_wait" },
		{ "condition", "futex", "main /lib/libjvm.so`Parker::park libc`syscall" },
		{ "condition", "futex", "main libc`__new_sem_wait_slow64" },
		{ "lock", "fcntl", "main libc`fcntl k`fcntl_setlk" },
		{ "condition", "futex", "main libc`pthread_cond_wait k`futex_wait" },
		{ "disk", "read", "main libc`read k`filemap_read k`io_schedule" },
		{ "disk", "fdatasync", "main libc`fdatasync k`p9_client_rpc" },
		{ "network", "read", "main libc`read k`tcp_recvmsg k`sk_wait_data" },
		{ "pipe", "write", "main libc`write k`anon_pipe_write" },
		{ "sleep", "restart_syscall", "main libc`sleep k`do_nanosleep" },
		{ "page fault", NULL, "main k`asm_exc_page_fault k`filemap_fault k`io_schedule" },
		{ "child", "wait4", "main libc`wait4" },
		{ "stopped", "epoll_wait", "main libc`epoll_wait k`get_signal k`do_signal_stop" },
		{ "frozen", "read", "main libc`read k`get_signal k`schedule" },
		{ "memory", NULL, "main k`asm_exc_page_fault k`mem_cgroup_handle_over_high" },
		{ "future", "futex", "Future.result|/lib/_base.py libc`sem_wait" },
		{ "other", "ioctl", "main libc`ioctl k`drm_wait" },
	};

	each(c, cases) {
		g_autoptr(Profile) profile = profile_new();
		const Sample *sample = add_wait(profile, 0, 0, 1, (*c)[1], (*c)[2]);
		g_assert_cmpstr(wait_kind_names[wait_kind(profile->dict, sample)], ==, (*c)[0]);
	}
}

static SamplePeer peer(Story *story, const char *name, const char *stack)
{
	return (SamplePeer){ 7, 7, 7, dict_add_string(story->profile->dict, name),
			     stack ? add_stack(story->profile, stack) : 0 };
}

static Story convoy(void)
{
	const char *waiting = "main order libc`pthread_mutex_lock";
	Story story = story_begin();

	block(&story, 60, "futex", waiting)->flags |= SAMPLE_OPEN;
	SamplePeer holder = peer(&story, "app",
				 "main reprice:77 libc`pthread_mutex_unlock k`futex_wake");
	Sample *last = block(&story, 20, "futex", waiting);
	last->flags |= SAMPLE_CONTINUES | SAMPLE_OWN_PEER;
	last->waited_ns = 60 * MILLISECOND;
	last->peer = holder;
	last->object = 0x7f0012345678;
	SamplePeer other = peer(&story, "secret", "main audit libc`pthread_mutex_unlock");
	block(&story, 20, "futex", waiting)->peer = other;
	SamplePeer rival = peer(&story, "backup", NULL);
	Sample *queued = block(&story, 50, NULL, "main render");
	queued->kind = SAMPLE_RUNNABLE;
	queued->peer = rival;
	return story;
}

// One thread waits for a row, and another for its turn to do so. A third works meanwhile.
static json_t *rank_a_line(const char *first_waits_in, int first_ms, Reason first_reason)
{
	g_autofree char *first = g_strdup_printf("main update await_row %s libc`read",
						 first_waits_in);
	Story story = story_begin();
	uint32_t ahead = add_thread(story.profile, "app", 7, 7);

	work(&story, 150, "main render");
	add_wait(story.profile, ahead, (100 - first_ms) * MILLISECOND, first_ms * MILLISECOND,
		 "read", first)
		->reason = first_reason;
	SamplePeer waker = peer(&story, "app", "main update pass_turn");
	waker.id = dict_thread(story.profile->dict, ahead)->id;
	add_wait(story.profile, add_thread(story.profile, "app", 8, 8), 10 * MILLISECOND,
		 91 * MILLISECOND, "read", "main update await_turn doze libc`read")
		->peer = waker;
	// Otherwise a chain would join them whatever they did.
	return tell(&story, &report_rank, "idle");
}

TEST(a_wait_in_line_behind_another_adds_to_that_one)
{
	g_autoptr(json_t) report = rank_a_line("doze", 100, REASON_NONE);
	g_autofree char *text = text_of(&report_rank, report);

	g_assert_cmpuint(json_array_size(json_object_get(report, "paths")), ==, 2);
	assert_path(report, 1, "doze", 191);
	g_assert_cmpstr(field_text(row(row(report, "paths", 0), "frames", 2), "function"), ==,
			"await_row");
	assert_contains(text, "91.0 ms of the cost is threads that wait in line behind this");
}

TEST(a_wait_stands_alone_if_its_waker_waited_elsewhere_or_briefly)
{
	g_autoptr(json_t) elsewhere = rank_a_line("fetch", 100, REASON_NONE);
	g_autoptr(json_t) briefly = rank_a_line("doze", 50, REASON_NONE);

	assert_path(elsewhere, 3, "doze", 91);
	assert_path(briefly, 2, "doze", 91);
}

// As in PostgreSQL, where a holder awaits its client in the function in which others await the row.
TEST(a_wait_stands_alone_if_its_waker_waited_there_for_another_reason)
{
	g_autoptr(json_t) report = rank_a_line("doze", 100, REASON_WAITED_ON);

	assert_path(report, 3, "doze", 91);
}

TEST(a_lock_wait_leads_to_its_holder_and_a_cpu_wait_to_its_rival)
{
	Story story = convoy();
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	g_autofree char *text = text_of(&report_rank, report);

	assert_contains(
		text,
		"waits for a lock, released by reprice (app.c:77) in app 80%, audit in secret 20%");
	assert_contains(text, "its CPU was held by backup\n");
}

TEST(syscalls_that_cost_the_same_are_named_alike_in_any_order)
{
	const char *names[] = { "bind", "connect" };

	for (int first = 0; first < 2; first++) {
		Story story = story_begin();
		block(&story, 50, names[first], "main set_up");
		block(&story, 50, names[!first], "main set_up");
		g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
		g_assert_cmpstr(field_text(row(report, "paths", 0), "syscall"), ==, "bind");
	}
}

TEST(each_finding_has_a_zoom_command_that_a_shell_reads_rightly)
{
	Story story = story_begin();

	work(&story, 20, "main handle");
	work(&story, 10, "main Till<'$x>::pay");
	work(&story, 5, "k`kswapd");
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	g_autofree char *text = text_of(&report_rank, report);
	g_auto(GStrv) words = NULL;

	assert_contains(text, "check dwell zoom -p 1 handle\n");
	g_assert_true(g_shell_parse_argv(field_text(row(report, "paths", 1), "zoom"), NULL, &words,
					 NULL));
	g_assert_cmpstr(words[4], ==, "Till<'$x>::pay");
	g_assert_false(field_is_set(row(report, "paths", 2), "zoom"));
}

TEST(a_user_sees_no_other_users_wakers_or_rivals)
{
	Story story = convoy();
	g_autoptr(Profile) whole = story.profile;
	g_autoptr(GBytes) bytes = excerpt_write(whole);
	g_autoptr(Store) store = excerpt_open(bytes, "all", NULL);
	g_autoptr(Query) query = query_new();

	query->viewer = 0;
	g_autoptr(Profile) own = store_load(store, whole->window, query, NULL);
	g_assert_true(g_hash_table_contains(own->dict->string_index, "reprice"));
	array_each(const Sample, sample, own->samples)
		g_assert_cmphex(sample->object, ==, 0);
	static const char *const hidden[] = { "secret", "audit", "backup" };
	each(name, hidden)
		g_assert_false(g_hash_table_contains(own->dict->string_index, *name));
}

static void hang(Story *story, uint32_t tid, uint32_t owner, const char *syscall, const char *stack)
{
	Sample *sample = add_wait(story->profile, add_thread(story->profile, "app", 1, tid), 0,
				  SECOND, syscall, stack);

	sample->flags |= SAMPLE_OPEN | SAMPLE_HAS_OBJECT;
	sample->waited_ns = tid * SECOND;
	sample->object = 0x1000 + owner;
	sample->peer.tid = owner;
	story->profile->window.end_ns = SECOND;
}

TEST(stuck_puts_a_deadlock_first_and_hides_idle_threads_only_without_a_selection)
{
	for (int selects = 0; selects < 2; selects++) {
		Story story = story_begin();
		hang(&story, 9, 0, "read", "main fetch libc`read");
		hang(&story, 2, 3, "futex", "main pay libc`pthread_mutex_lock");
		hang(&story, 3, 4, "futex", "main refund libc`pthread_mutex_lock");
		hang(&story, 4, 3, "futex", "main pay libc`pthread_mutex_lock");
		hang(&story, 20, 0, "epoll_wait", "main libc`epoll_wait");
		g_autoptr(json_t) report = tell(&story, &report_stuck, selects ? "pid=1" : NULL);
		g_autofree char *text = text_of(&report_stuck, report);

		g_assert_cmpuint(json_array_size(json_object_get(report, "threads")), ==,
				 4 + selects);
		g_assert_cmpuint(json_array_size(json_object_get(report, "deadlocks")), ==, 1);
		assert_contains(
			text,
			"Deadlock: thread 3 waits for a mutex held by 4, which waits for one held by 3.");
		assert_contains(
			text,
			"2 threads of app, blocked in futex (lock)\n  tid 4 (app) of pid 1, for 5.00 s, on mutex 0x1003, held by tid 3");
		g_assert_cmpint(field_number(row(report, "threads", 3), "tid"), ==, 9);
	}
}

static uint32_t live(Story *story, const char *name, uint32_t id, uint32_t parent, int from, int to)
{
	Thread thread = {
		.id = id, .parent_id = parent, .start_ns = from * SECOND, .pid = id, .tid = id
	};

	thread.labels[LABEL_COMM] = thread.labels[LABEL_THREAD] =
		dict_add_string(story->profile->dict, name);
	uint32_t index = intern_add(&story->profile->dict->threads, &thread);
	g_array_append_vals(story->profile->accounts,
			    &(Account){ { from * SECOND, to * SECOND }, .thread = index }, 1);
	g_array_append_vals(story->profile->exits, &(Exit){ to * SECOND, index }, 1);
	return index;
}

TEST(the_critical_path_follows_wakers_back_and_skips_what_ran_beside)
{
	// make starts two compilers, and links when the slower is done.
	static const int waits[][3] = { { 2, 4, 2 }, { 4, 10, 3 }, { 12, 15, 4 } };
	Story story = story_begin();
	uint32_t make = live(&story, "make", 1, 0, 0, 16);

	live(&story, "quick", 2, 1, 1, 4);
	live(&story, "slow", 3, 1, 2, 10);
	live(&story, "link", 4, 1, 11, 15);
	each(wait, waits)
		add_wait(story.profile, make, (*wait)[0] * SECOND,
			 ((*wait)[1] - (*wait)[0]) * SECOND, "wait4", "main")
			->peer.id = (*wait)[2];
	g_autoptr(json_t) report = tell(&story, &report_threads, "critical-path");
	g_autoptr(GString) found = g_string_new(NULL);
	json_each(thread, json_object_get(report, "threads"))
		g_string_append_printf(found, "%s %d, ", field_text(thread, "comm"),
				       (int)(field_number(thread, "critical_ns") / SECOND));
	g_assert_cmpstr(found->str, ==, "make 4, slow 8, link 4, ");
	g_assert_cmpuint(json_array_size(json_object_get(report, "critical_path")), ==, 5);
}
