// Faults are found with their edges, and what healthy services do is not.
//
// pytest: slow
#include "made_up_host.h"

#include "incident/detector.h"
#include "model/query.h"

#include <math.h>

#define FIRST 1000
#define DAY_SECONDS 86400

typedef struct {
	int64_t start, length, period; // in seconds from FIRST; the last is 0 for once
	Second during;
} Fault;

static void feed(Detector *detector, GRand *random, int64_t from, int64_t to, Plan *plan,
		 void *context)
{
	for (int64_t second = FIRST + from; second < FIRST + to; second += 5) {
		g_autoptr(Profile) chunk = made_up_chunk(second);
		made_up_add(chunk, random, "shop", 7, second, plan, context);
		detector_add(detector, chunk);
		detector_advance(detector, chunk->window.end_ns);
	}
}

static GArray *watch(GRand *random, int64_t seconds, Plan *plan, void *context)
{
	g_autoptr(Detector) detector = detector_new(NULL, false);
	GArray *episodes = episodes_new();

	feed(detector, random, 0, seconds, plan, context);
	detector_take(detector, -FIRST * SECOND, episodes);
	return episodes;
}

static void plan_fault(int64_t second, Second *out, void *context)
{
	const Fault *fault = context;
	int64_t since = second - FIRST - fault->start;

	out->is_job = fault->during.is_job;
	out->build = !!fault->during.build;
	if (since >= 0 && (fault->period ? since % fault->period : since) < fault->length)
		*out = fault->during;
}

TEST(a_fault_is_found_with_both_edges_within_five_seconds)
{
	static const Second faults[] = { { 1, .slow = 4 },	{ 1, .slow = 1 },
					 { 1, .hot = 0.3 },	{ 0.2, .hot = 0.9 },
					 { 1, .starved = 0.6 }, { 10 } };
	g_autoptr(GRand) random = seeded_random();

	for (int trial = 0; trial < 60; trial++) {
		Fault fault = { g_rand_int_range(random, 60, 200), g_rand_int_range(random, 5, 61),
				0, faults[trial % G_N_ELEMENTS(faults)] };
		g_autoptr(GArray) episodes = watch(random, fault.start + fault.length + 20,
						   plan_fault, &fault);
		g_assert_cmpuint(episodes->len, ==, 1);
		const Episode *found = (const Episode *)episodes->data;
		g_assert_cmpint(ABS(found->span.start_ns / SECOND - fault.start), <=, 5);
		g_assert_cmpint(ABS(found->span.end_ns / SECOND - fault.start - fault.length), <=,
				5);
		g_assert_cmpint(found->baseline.end_ns, <=, found->span.start_ns);
		g_assert_cmpint(found->is_load, ==, fault.during.load == 10);
		g_assert_false(found->is_open);
	}
}

TEST(it_is_open_within_ten_seconds_and_costs_what_was_added)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) episodes = watch(random, 110, plan_fault,
					   &(Fault){ 100, 99, 0, { 1, .slow = 4 } });

	g_assert_cmpuint(episodes->len, ==, 1);
	g_assert_true(g_array_index(episodes, Episode, 0).is_open);
	g_assert_cmpfloat_with_epsilon(g_array_index(episodes, Episode, 0).cost_ns, 40e9, 4e9);
}

TEST(a_job_on_a_schedule_is_no_news_the_third_time)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) episodes = watch(random, 1500, plan_fault,
					   &(Fault){ 100, 20, 300, { 1, .slow = 2 } });

	g_assert_cmpuint(episodes->len, ==, 2);
}

TEST(a_job_is_no_news_the_second_time_only_after_a_round_interval)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) round = watch(random, 1500, plan_fault,
					&(Fault){ 100, 20, 600, { 1, .hot = 0.8 } });
	g_autoptr(GArray) odd = watch(random, 1500, plan_fault,
				      &(Fault){ 100, 20, 620, { 1, .hot = 0.8 } });

	g_assert_cmpuint(round->len, ==, 1);
	g_assert_cmpuint(odd->len, ==, 2);
}

// The episodes of the 30 s after a stop from second 200 to 230.
static GArray *watch_after_restart(Fault fault)
{
	const int64_t boot_ns = 1800000000 * SECOND;
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Detector) first = detector_new(NULL, false), second = detector_new(NULL, false);
	GArray *episodes = episodes_new();

	feed(first, random, 0, 200, plan_fault, &fault);
	g_autoptr(GBytes) saved = detector_save(first, boot_ns);
	g_assert_true(detector_restore(second, saved, (FIRST + 230) * SECOND, -boot_ns));
	feed(second, random, 230, 260, plan_fault, &fault);
	detector_take(second, -FIRST * SECOND, episodes);
	return episodes;
}

TEST(what_was_learnt_outlasts_a_restart)
{
	g_autoptr(GArray) healthy = watch_after_restart((Fault){});

	g_assert_cmpuint(healthy->len, ==, 0);
	for (int64_t start = 150; start < 260; start += 90) {
		g_autoptr(GArray) found =
			watch_after_restart((Fault){ start, 999, 0, { 1, .slow = 4 } });
		g_assert_cmpuint(found->len, ==, 1);
		const Episode *episode = (const Episode *)found->data;
		g_assert_cmpstr(episode->service, ==, "shop");
		g_assert_cmpint(ABS(episode->span.start_ns / SECOND - MAX(start, 230)), <=, 5);
		g_assert_cmpint(episode->baseline.end_ns, <=, MIN(start, 200) * SECOND);
		g_assert_cmpint(span_length(episode->baseline), ==, MINUTE);
	}
}

TEST(a_damaged_copy_of_what_was_learnt_is_refused)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Detector) first = detector_new(NULL, false), second = detector_new(NULL, false);

	feed(first, random, 0, 100, plan_fault, &(Fault){});
	g_autoptr(GBytes) saved = detector_save(first, 0);
	size_t size = g_bytes_get_size(saved);
	for (size_t cut = 0; cut < size; cut++) {
		g_autoptr(GBytes) part = g_bytes_new_from_bytes(saved, 0, cut);
		g_assert_false(detector_restore(second, part, 0, 0));
	}
	g_assert_cmpuint(detector_count(second, EVERYONE), ==, 0);
}

TEST(a_batch_jobs_next_phase_is_no_incident)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) episodes = watch(random, 200, plan_fault,
					   &(Fault){ 100, 50, 0, { .hot = 1, .is_job = true } });

	g_assert_cmpuint(episodes->len, ==, 0);
}

TEST(a_change_that_comes_with_a_build_is_dated_from_that)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) episodes =
		watch(random, 200, plan_fault,
		      &(Fault){ 100, 999, 0, { 1, 0.5, .started_s = FIRST + 100, .build = 2 } });

	g_assert_cmpuint(episodes->len, ==, 1);
	g_assert_true(g_array_index(episodes, Episode, 0).is_after_new_build);
	g_assert_cmpint(g_array_index(episodes, Episode, 0).span.start_ns, ==, 100 * SECOND);
}

static void plan_creep(int64_t second, Second *out, void *context)
{
	out->slow = MAX(second - FIRST - 300, 0) / 100.0;
}

TEST(a_fault_that_creeps_in_is_not_learnt_as_usual)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) episodes = watch(random, 500, plan_creep, NULL);

	g_assert_cmpuint(episodes->len, ==, 1);
}

// The load swings sixfold through the day, and by half from one ten seconds to the next. There is a
// new build every five hours, with a costly start, and a job each hour.
static void plan_healthy_day(int64_t second, Second *out, void *context)
{
	int64_t age = (second - FIRST) % (5 * 3600);

	out->load = (3.5 - 2.5 * cos(2 * G_PI * (double)second / DAY_SECONDS)) *
		    (0.5 + (double)(hash_mix(second / 10) % 100) / 100);
	out->started_s = second - age;
	out->build = 1 + (second - FIRST) / (5 * 3600);
	out->hot = age < 6 || second % 3600 < 40 ? 0.8 : 0;
}

TEST(a_healthy_day_has_only_the_first_run_of_its_job)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GArray) episodes = watch(random, DAY_SECONDS, plan_healthy_day, NULL);

	g_assert_cmpuint(episodes->len, ==, 1);
	array_each(const Episode, episode, episodes)
		g_assert_cmpint(ABS((episode->span.start_ns / SECOND + FIRST + 5) % 3600 - 5), <=,
				5);
}
