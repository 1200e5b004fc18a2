// From the kernel's records to samples and accounts. The trials' times are in microseconds.
#include "test.h"

#include "ingest/budget.h"
#include "ingest/ingest.h"

typedef struct {
	Binaries *binaries;
	Ingest *ingest;
	uint64_t weights[STATE_COUNT], lost;
	int new_waits;
} Trial;

static struct event event_at(int type, uint64_t time_us, struct wait wait, uint32_t flags)
{
	wait.start_ns *= MICROSECOND;
	wait.wake_ns *= MICROSECOND;
	wait.end_ns *= MICROSECOND;
	return (struct event){
		.head = { type, 0, sizeof(struct event), time_us * MICROSECOND },
		.who = { .id = 1, .process_id = 1, .pid = 1, .tid = 1, .comm = "app" },
		.flags = flags,
		.syscall = -1,
		.wait = wait,
		.totals.first_ns = 1
	};
}

static void feed(Trial *run, struct event event)
{
	g_assert_null(ingest_record(run->ingest, &event.head));
}

static void cut(Trial *run, int64_t time_us)
{
	struct swept_record swept = { { RECORD_SWEPT }, time_us * MICROSECOND, .ends_chunk = true };
	g_autoptr(Batch) batch = ingest_record(run->ingest, &swept.head);

	array_each(const Sample, sample, batch->profile->samples) {
		if (sample->kind > SAMPLE_BLOCKED)
			continue;
		*(sample->flags & SAMPLE_LOST ? &run->lost :
						&run->weights[sample->kind]) += sample->weight;
		run->new_waits += !(sample->flags & (SAMPLE_CONTINUES | SAMPLE_LOST));
	}
}

static Trial run_begin_with(int64_t time_us, int64_t grain_ns)
{
	Trial run = { binaries_new() };

	run.ingest = ingest_new(run.binaries, "host", grain_ns);
	cut(&run, time_us);
	return run;
}

static Trial run_begin(int64_t time_us)
{
	return run_begin_with(time_us, MICROSECOND);
}

static void run_end(Trial *run, uint64_t blocked, uint64_t runnable, int waits)
{
	cut(run, 100000);
	g_assert_cmpuint(run->weights[STATE_BLOCKED], ==, blocked * MICROSECOND);
	g_assert_cmpuint(run->weights[STATE_RUNNABLE], ==, runnable * MICROSECOND);
	g_assert_cmpint(run->new_waits, ==, waits);
	ingest_free(run->ingest);
	binaries_free(run->binaries);
}

TEST(time_that_a_hypervisor_took_is_a_wait_for_the_cpu)
{
	Trial run = run_begin(1000);
	struct event tick = event_at(RECORD_CPU, 2000, (struct wait){}, EVENT_STOLEN);
	struct event sweep = event_at(RECORD_SWEEP, 11000, (struct wait){}, 0);
	struct swept_record swept = { { RECORD_SWEPT }, 11000 * MICROSECOND, .ends_chunk = true };

	tick.weight_ns = 3 * MILLISECOND;
	sweep.totals.first_ns = MILLISECOND;
	sweep.totals.ns[STATE_RUNNING] = 10 * MILLISECOND;
	feed(&run, tick);
	feed(&run, sweep);
	g_autoptr(Batch) batch = ingest_record(run.ingest, &swept.head);
	const Sample *sample = &g_array_index(batch->profile->samples, Sample, 0);
	const Account *account = &g_array_index(batch->profile->accounts, Account, 0);
	g_assert_cmpint(sample->kind, ==, SAMPLE_RUNNABLE);
	g_assert_cmpuint(sample->weight, ==, 3 * MILLISECOND);
	g_assert_cmpstr(dict_string(batch->profile->dict, sample->peer.name), ==, PEER_HYPERVISOR);
	g_assert_cmpuint(account->ns[STATE_RUNNING], ==, 7 * MILLISECOND);
	g_assert_cmpuint(account->ns[STATE_RUNNABLE], ==, 3 * MILLISECOND);
	g_clear_pointer(&batch, batch_free);
	run_end(&run, 0, 0, 0);
}

TEST(a_thread_that_sweeps_passed_over_ran_only_after_them)
{
	Trial run = run_begin(1000);
	struct event sweep = event_at(RECORD_SWEEP, 2000, (struct wait){}, 0);
	struct swept_record swept = { { RECORD_SWEPT } };

	sweep.totals = (struct totals){ .first_ns = MILLISECOND, .ns[STATE_BLOCKED] = MILLISECOND };
	feed(&run, sweep);
	for (swept.start_ns = 2 * MILLISECOND; swept.start_ns < 9 * MILLISECOND;
	     swept.start_ns += MILLISECOND)
		g_assert_null(ingest_record(run.ingest, &swept.head));
	sweep.head.time_ns = 9 * MILLISECOND;
	sweep.totals.ns[STATE_BLOCKED] = 7 * MILLISECOND;
	sweep.totals.ns[STATE_RUNNING] = MILLISECOND;
	feed(&run, sweep);
	swept.ends_chunk = true;
	g_autoptr(Batch) batch = ingest_record(run.ingest, &swept.head);
	const Account *accounts = (const Account *)batch->profile->accounts->data;
	g_assert_cmpuint(batch->profile->accounts->len, ==, 2);
	g_assert_cmpuint(accounts[0].ns[STATE_BLOCKED], ==, 7 * MILLISECOND);
	g_assert_cmpint(accounts[1].span.start_ns, ==, 8 * MILLISECOND);
	g_assert_cmpuint(accounts[1].ns[STATE_RUNNING], ==, MILLISECOND);
	g_clear_pointer(&batch, batch_free);
	run_end(&run, 0, 0, 0);
}

TEST(a_wait_counts_once_however_sweeps_and_cuts_fall)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 200; round++) {
		Trial run = run_begin(10);
		for (uint64_t now = 150; now < 1000; now += g_rand_int_range(random, 1, 400)) {
			feed(&run,
			     event_at(RECORD_SWEEP, now,
				      (struct wait){ 7, 100, now > 900 ? 900 : 0 }, EVENT_OPEN));
			if (g_rand_boolean(random))
				cut(&run, (int64_t)now);
		}
		// When it raced with the sweep, the kernel may take it for a short wait.
		struct event end = event_at(RECORD_WAIT, 1001, (struct wait){ 7, 100, 900, 1000 },
					    g_rand_boolean(random) ? EVENT_EXACT : 0);
		end.weight_ns = 5000 * MICROSECOND;
		feed(&run, end);
		run_end(&run, 800, 100, 1);
	}
}

TEST(a_wait_whose_end_was_lost_keeps_what_the_sweeps_saw)
{
	Trial run = run_begin(10);
	struct event later = event_at(RECORD_SWEEP, 900, (struct wait){ 8, 850 }, 0);

	feed(&run, event_at(RECORD_SWEEP, 500, (struct wait){ 7, 100 }, EVENT_OPEN));
	later.totals.lost_ns[STATE_BLOCKED] = 200 * MICROSECOND;
	feed(&run, later);
	run_end(&run, 400, 0, 1);
	g_assert_cmpuint(run.lost, ==, 200 * MICROSECOND);
}

TEST(a_wait_that_is_known_to_have_ended_waits_for_its_stack)
{
	Trial run = run_begin(10);

	feed(&run,
	     event_at(RECORD_SWEEP, 300, (struct wait){ 7, 100 }, EVENT_OPEN | EVENT_RESUMED));
	feed(&run, event_at(RECORD_SWEEP, 500, (struct wait){ 7, 100 }, EVENT_OPEN));
	cut(&run, 500);
	g_assert_cmpuint(run.weights[STATE_BLOCKED], ==, 0);
	feed(&run, event_at(RECORD_WAIT, 1001, (struct wait){ 7, 100, 900, 1000 }, EVENT_EXACT));
	run_end(&run, 800, 100, 1);
}

TEST(a_sampled_wait_shares_its_weight_as_it_was_shared)
{
	Trial run = run_begin(10);
	struct event end = event_at(RECORD_WAIT, 141, (struct wait){ 7, 100, 130, 140 }, 0);

	end.weight_ns = 2000 * MICROSECOND;
	feed(&run, end);
	run_end(&run, 1500, 500, 1);
}

TEST(waits_that_touch_lose_nothing_to_rounding)
{
	Trial run = run_begin(10);

	for (uint64_t i = 0; i < 1000; i++) {
		struct event end = event_at(RECORD_WAIT, 2000, (struct wait){ i + 1 }, EVENT_EXACT);
		end.wait.start_ns = 100 * MICROSECOND + i * 1500;
		end.wait.wake_ns = end.wait.end_ns = end.wait.start_ns + 1500;
		feed(&run, end);
	}
	run_end(&run, 1500, 0, 1000);
}

TEST(delays_of_less_than_a_grain_still_add_up)
{
	Trial run = run_begin_with(10, 100 * MICROSECOND);

	// Each waits 10 us for a CPU, and they begin at each microsecond of a grain.
	for (uint64_t i = 0; i < 200; i++) {
		uint64_t start = 1000 + 401 * (i / 2);
		struct event end = event_at(RECORD_WAIT, start + 400,
					    (struct wait){ i + 1, start, start + 190, start + 200 },
					    i % 2 ? EVENT_EXACT : 0);
		end.weight_ns = 200 * MICROSECOND;
		feed(&run, end);
	}
	run_end(&run, 200 * 190, 200 * 10, 200);
}

TEST(rounded_accounts_fill_their_time_and_invent_no_state)
{
	g_autoptr(GRand) random = seeded_random();
	Trial run = run_begin_with(10, 100 * MICROSECOND);
	struct event sweep = event_at(RECORD_SWEEP, 0, (struct wait){}, 0);
	struct swept_record swept = { { RECORD_SWEPT }, HOUR, .ends_chunk = true };

	sweep.head.time_ns = sweep.totals.first_ns = 123456;
	for (int i = 0; i < 1000; i++) {
		uint64_t running_ns = i < 500 ? g_rand_int_range(random, 0, 1000000) : 0;
		sweep.totals.ns[STATE_RUNNING] += running_ns;
		sweep.totals.ns[STATE_BLOCKED] += 1000777 - running_ns;
		sweep.head.time_ns += 1000777;
		feed(&run, sweep);
	}
	g_autoptr(Batch) batch = ingest_record(run.ingest, &swept.head);
	int64_t running_ns = 0;
	array_each(const Account, account, batch->profile->accounts) {
		g_assert_cmpint(account->ns[STATE_RUNNING] + account->ns[STATE_BLOCKED], ==,
				span_length(account->span));
		running_ns += (int64_t)account->ns[STATE_RUNNING];
	}
	g_assert_cmpuint(batch->profile->accounts->len, <=, 501);
	g_assert_cmpfloat_with_epsilon(running_ns, sweep.totals.ns[STATE_RUNNING],
				       100 * MICROSECOND);
	run_end(&run, 0, 0, 0);
}

TEST(nothing_from_before_the_start_is_kept)
{
	Trial run = run_begin(300);

	feed(&run, event_at(RECORD_WAIT, 1001, (struct wait){ 7, 100, 900, 1000 }, EVENT_EXACT));
	run_end(&run, 600, 100, 0);
}

enum { QUIET, NOISY, TICKING, PROCESSES };
#define BASE_NS (20 * MILLISECOND)

static void set_thresholds(void *all, uint32_t pid, const struct thresholds *thresholds)
{
	((struct thresholds *)all)[pid] = thresholds ? *thresholds :
						       (struct thresholds){ { BASE_NS, BASE_NS } };
}

// Threads that always wait give one capture for each threshold. Returns the captures.
static int simulate_second(Budget *budget, struct thresholds *now, int noisy_threads)
{
	const int threads[PROCESSES][2] = { { 1, 0 }, { noisy_threads, 0 }, { 1, 1000 } };
	int total = 0;

	for (int pid = 0; pid < PROCESSES; pid++)
		for (int idle = 0; idle < 2; idle++)
			for (uint64_t n = threads[pid][idle] * SECOND / now[pid].ns[idle]; n > 0;
			     n--, total++)
				budget_count(budget, pid, idle, 0);
	budget_adjust(budget, SECOND, set_thresholds, now);
	return total;
}

TEST(only_the_first_rise_of_an_ordinary_threshold_is_reported)
{
	static const struct {
		int pid, captures;
		bool is_idle, is_reported;
	} seconds[] = { { QUIET, 10 },
			{ TICKING, 900, true },
			{ NOISY, 900, false, true },
			{ NOISY, 900 },
			{ QUIET, 900, false, true } };
	Budget *budget = budget_new(BASE_NS, 400);
	struct thresholds now[PROCESSES];

	each(second, seconds) {
		for (int i = 0; i < second->captures; i++)
			budget_count(budget, second->pid, second->is_idle, 0);
		g_assert_cmpint(budget_adjust(budget, SECOND, set_thresholds, now), ==,
				second->is_reported);
	}
	budget_free(budget);
}

TEST(a_noisy_process_coarsens_only_itself_and_recovers)
{
	Budget *budget = budget_new(BASE_NS, 400);
	struct thresholds now[PROCESSES];

	for (int pid = 0; pid < PROCESSES; pid++)
		set_thresholds(now, pid, NULL);
	for (int second = 0; second < 20; second++) {
		int captures = simulate_second(budget, now, 300);
		g_assert_true(second < 4 || (captures <= 500 && captures > 200));
		g_assert_cmpuint(now[QUIET].ns[0], ==, BASE_NS);
		g_assert_cmpuint(now[TICKING].ns[0], ==, BASE_NS);
	}
	for (int second = 0; second < 10; second++)
		simulate_second(budget, now, 1);
	g_assert_cmpuint(now[NOISY].ns[0], ==, BASE_NS);
	budget_free(budget);
}
