// No report turns a lack of data into good news.
#include "story.h"

#include "store/excerpt.h"

#define SWEEP_NS (20 * MICROSECOND)
#define END_NS (EPOCH_NS + 10 * SECOND)

static uint32_t live(Profile *profile, uint32_t tid, Span span)
{
	uint32_t thread = add_thread(profile, "app", 1, tid);

	g_array_append_vals(profile->accounts, &(Account){ span, .thread = thread }, 1);
	return thread;
}

// Ten seconds, with nothing captured from the fourth to the eighth. Two threads wait throughout.
static Profile *two_threads(const char *syscall, const char *stack, bool knows_owners)
{
	static const Span parts[] = { { EPOCH_NS, EPOCH_NS + 4 * SECOND },
				      { EPOCH_NS + 8 * SECOND, END_NS } };
	Profile *profile = profile_new();

	each(part, parts)
		for (uint32_t tid = 2; tid <= 3; tid++) {
			Sample *wait = add_wait(profile, live(profile, tid, *part), part->start_ns,
						span_length(*part) + SWEEP_NS, syscall, stack);
			wait->flags |= SAMPLE_OPEN;
			wait->peer.tid = knows_owners ? 5 - tid : 0;
		}
	spans_add(profile->gaps, (Span){ parts[0].end_ns, parts[1].start_ns });
	profile->window = (Span){ EPOCH_NS, END_NS };
	return profile;
}

static Profile *deadlock(void)
{
	return two_threads("futex", "main pay libc`pthread_mutex_lock", true);
}

// As a file that holds the profile would answer. Takes it. The times are from its start; -1 is
// none.
static json_t *ask(Profile *recorded, const Report *report, int since_ms, int until_ms,
		   const char *comm)
{
	g_autoptr(Profile) whole = recorded;
	g_autoptr(GBytes) bytes = excerpt_write(whole);
	g_autoptr(Store) store = excerpt_open(bytes, "file", NULL);
	g_autoptr(Query) query = query_new();
	Span window;

	query->only_end = report->is_instant;
	query->since_ns = since_ms < 0 ? -1 : EPOCH_NS + since_ms * MILLISECOND;
	query->until_ns = until_ms < 0 ? -1 : EPOCH_NS + until_ms * MILLISECOND;
	g_assert_true(!comm || query_set(query, report->command, "comm", comm, NULL));
	g_assert_true(query_window_in(query, whole->window, &window, NULL));
	Story story = { store_load(store, window, query, NULL) };
	return tell(&story, report, report == &report_rank ? "slow" : NULL);
}

TEST(stuck_answers_as_of_the_last_moment_with_data)
{
	static const struct {
		int since_ms, until_ms, as_of_ms;
	} cases[] = { { -1, -1, 10000 },    { 0, 10400, 10000 }, { -1, 10400, 10000 },
		      { -1, 99000, 10000 }, { 0, 6000, 4000 },	 { -1, 4500, 4000 },
		      { -1, 9000, 9000 } };

	each(c, cases) {
		g_autoptr(json_t) report = ask(deadlock(), &report_stuck, c->since_ms, c->until_ms,
					       NULL);
		g_autofree char *text = text_of(&report_stuck, report);
		g_assert_cmpstr(field_text(report, "as_of"), ==,
				text_instant(EPOCH_NS + c->as_of_ms * MILLISECOND).s);
		g_assert_false(field_is_set(report, "all_clear"));
		assert_contains(text, "Deadlock: thread");
		g_assert_cmpint(!!strstr(text, "the last moment with data"), ==,
				c->until_ms > c->as_of_ms);
	}
}

TEST(without_data_stuck_and_slow_say_so)
{
	static const struct {
		int since_ms, until_ms;
		const char *comm;
	} cases[] = { { 5000, 7000 }, { -1, 7000 }, { 11000, 12000 }, { -1, -1, "absent" } };

	each(c, cases) {
		g_autoptr(json_t) stuck = ask(deadlock(), &report_stuck, c->since_ms, c->until_ms,
					      c->comm);
		g_autoptr(json_t) slow = ask(deadlock(), &report_rank, c->since_ms, c->until_ms,
					     c->comm);
		g_autofree char *stuck_text = text_of(&report_stuck, stuck);
		g_autofree char *slow_text = text_of(&report_rank, slow);
		g_assert_true(json_is_null(json_object_get(stuck, "as_of")));
		g_assert_true(json_is_false(json_object_get(stuck, "all_clear")));
		assert_contains(stuck_text, "There is no data");
		g_assert_null(strstr(slow_text, "No run took"));
	}
}

TEST(one_call_that_never_returns_is_not_called_usual)
{
	g_autoptr(json_t) slow = ask(deadlock(), &report_rank, -1, -1, NULL);
	g_autofree char *text = text_of(&report_rank, slow);

	assert_contains(text, "Too few runs were seen");
}

TEST(stuck_gives_the_all_clear_only_for_threads_that_it_saw_whole)
{
	enum { SEEN, EXITED, UNREAD, ROLLED, CASES };

	for (int kind = SEEN; kind < CASES; kind++) {
		Profile *profile = two_threads("epoll_wait", "main libc`epoll_wait", false);
		profile->lost[LOSS_SWEEP] = kind == UNREAD;
		array_each(Sample, sample, profile->samples) {
			sample->flags |= kind == ROLLED ? SAMPLE_ROLLED : 0;
			if (kind != EXITED || sample_end(sample) < END_NS)
				continue;
			sample->flags &= ~SAMPLE_OPEN;
			sample->weight -= MILLISECOND;
			g_array_append_vals(profile->exits, &(Exit){ END_NS - 1, sample->thread },
					    1);
		}
		g_autoptr(json_t) report = tell(&(Story){ profile }, &report_stuck, NULL);
		g_assert_cmpint(field_is_set(report, "all_clear"), ==, kind == SEEN);
		g_assert_cmpint(field_is_set(report, "as_of"), ==, kind != EXITED);
		g_assert_cmpint(!row(json_object_get(report, "quality"), "notes", 0), ==,
				kind == SEEN);
	}
}

TEST(stuck_says_when_it_could_not_have_seen_a_deadlock)
{
	for (int knows_owners = 0; knows_owners < 2; knows_owners++) {
		g_autoptr(json_t) report =
			ask(two_threads("futex", "main libc`pthread_rwlock_wrlock", knows_owners),
			    &report_stuck, -1, -1, NULL);
		g_autofree char *text = text_of(&report_stuck, report);
		g_assert_cmpint(!strstr(text, "2 threads wait for a lock whose owner is not known"),
				==, knows_owners);
	}
}
