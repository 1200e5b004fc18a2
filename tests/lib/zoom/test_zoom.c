#include "test.h"

#include "base/fd.h"
#include "base/intern.h"
#include "report/report.h"
#include "zoom/match.h"
#include "zoom/race.h"
#include "zoom/session.h"
#include "zoom/target.h"

#include <math.h>
#include <sys/wait.h>

TEST(every_latency_has_a_bucket_close_to_it)
{
	g_autoptr(GRand) random = seeded_random();

	for (int i = 0; i < 10000; i++) {
		uint64_t ns = (uint64_t)exp2(g_rand_double_range(random, 0, 41));
		uint32_t bucket = bucket_of(ns);
		g_assert_cmpuint(tally_bucket_start(bucket), <=, ns);
		g_assert_cmpuint(tally_bucket_start(bucket + 1), >, ns);
		g_assert_cmpuint(tally_bucket_start(bucket + 1) - tally_bucket_start(bucket), <=,
				 ns / 32 ?: 1);
	}
	g_assert_cmpuint(bucket_of(UINT64_MAX), ==, BUCKET_COUNT - 1);
}

TEST(percentiles)
{
	g_autofree struct tally *tally = g_new0(struct tally, 1);

	g_assert_cmpuint(tally_percentile(tally, 0.5), ==, 0);
	for (uint64_t us = 1; us <= 1000; us++, tally->returned++)
		tally->buckets[bucket_of(tally->longest_ns = us * 1000)]++;
	g_assert_cmpfloat_with_epsilon((double)tally_percentile(tally, 0.5), 500e3, 8e3);
	g_assert_cmpfloat_with_epsilon((double)tally_percentile(tally, 0.99), 990e3, 16e3);
}

static Arm *arm_at(const Race *race, size_t index)
{
	return &g_array_index(race->arms, Arm, index);
}

static size_t wanted_count(const Race *race)
{
	size_t count = 0;

	array_each(const Arm, arm, race->arms)
		count += arm->is_wanted;
	return count;
}

static void follow_wishes(Race *race)
{
	array_each(Arm, arm, race->arms)
		arm->is_attached = arm->is_wanted;
}

TEST(the_published_race)
{
	static const double means[] = { 10, 12, 50 }, counts[] = { 49, 64 };
	g_autoptr(Race) race = race_new(METHOD_RACING, 3, 3);

	follow_wishes(race);
	each(n, counts) {
		for (size_t i = 0; i < 3; i++)
			arm_at(race, i)->totals.all = (Sums){ *n, *n * means[i],
							      *n * (means[i] * means[i] + 16) };
		race_observe(race, (Exposure){ *n, *n * 100 });
		race_decide(race, true);
		g_assert_cmpint(arm_at(race, 0)->is_wanted, ==, *n == 49);
		g_assert_true(*n == 64 || wanted_count(race) == 3);
		g_assert_true(arm_at(race, 2)->is_wanted);
	}
}

TEST(the_published_rejects)
{
	static const uint64_t want[] = { 11, 14, 18, 27 };
	uint64_t all = want[3]; // the winner's

	for (size_t phase = 1; phase <= 4; phase++) {
		g_assert_cmpuint(rejects_pulls(5, 100, phase), ==, want[phase - 1]);
		all += rejects_pulls(5, 100, phase);
	}
	g_assert_cmpuint(all, ==, 97);
}

// How long an arm takes in a call of the function, in microseconds; 0 if it is not called.
typedef double Model(size_t arm, int call);

static Sums with_call(Sums sums, double ns)
{
	return (Sums){ sums.count + 1, sums.ns + ns, sums.squares + ns * ns };
}

static void add_call(Totals *totals, double ns)
{
	totals->all = with_call(totals->all, ns);
	if (ns > 2e6)
		totals->slow = with_call(totals->slow, ns);
}

#define SIMULATED_CALLS 20000

// A call each millisecond, with 10% of noise.
static Race *simulate(Method method, size_t arms, size_t room, Model *model)
{
	g_autoptr(GRand) random = seeded_random();
	Race *race = race_new(method, arms, room);

	for (int call = 1; call <= SIMULATED_CALLS; call++) {
		double whole_ns = 1000, rest_ns = whole_ns;
		follow_wishes(race);
		g_assert_cmpuint(wanted_count(race), <=, room);
		for (size_t i = 0; i < arms; i++) {
			double ns = 1000 * model(i, call) * g_rand_double_range(random, 0.9, 1.1);
			whole_ns += ns;
			if (!arm_at(race, i)->is_attached)
				rest_ns += ns;
			else if (ns)
				add_call(&arm_at(race, i)->totals, ns);
		}
		add_call(&race->function, whole_ns);
		add_call(&race->rest, rest_ns);
		if (call % 10)
			continue;
		race_observe(race, (Exposure){ call, (double)call * MILLISECOND });
		race_decide(race, true);
	}
	return race;
}

static double share_of(const Race *race, size_t index)
{
	const Arm *arm = arm_at(race, index);
	return arm->totals.all.ns * race_scale(race, arm) / race->function.all.ns;
}

static double timed_share(const Race *race)
{
	double calls = 0;

	array_each(const Arm, arm, race->arms)
		calls += arm->seen.calls;
	return calls / race->seen.calls / race->arms->len;
}

static const Method methods[] = { METHOD_RACING, METHOD_REJECTS };

static double skewed(size_t arm, int call)
{
	return 100.0 / (double)(arm + 1);
}

TEST(cheap_arms_retire_and_keep_their_shares)
{
	each(method, methods) {
		g_autoptr(Race) race = simulate(*method, 20, 20, skewed);
		g_assert_false(arm_at(race, 0)->is_retired);
		g_assert_cmpfloat(timed_share(race), <, 0.16);
		g_assert_cmpuint(race->rounds, >, 2);
		for (size_t i = 0; i < 20; i++)
			g_assert_cmpfloat_with_epsilon(share_of(race, i) * (double)(i + 1), 0.277,
						       0.01);
	}
	g_autoptr(Race) all = simulate(METHOD_ALL, 20, 20, skewed);
	g_assert_cmpfloat(timed_share(all), ==, 1);
}

static double tied(size_t arm, int call)
{
	return arm == 0 ? 0 : arm == 1 ? 100 : 5;
}

TEST(ties_and_idle_arms_do_not_stall_it)
{
	each(method, methods) {
		g_autoptr(Race) race = simulate(*method, 20, 20, tied);
		g_assert_false(arm_at(race, 1)->is_retired);
		g_assert_cmpfloat(timed_share(race), <, 0.2);
	}
}

static double rarely_slow(size_t arm, int call)
{
	return arm == 19 && call % 500 == 499 ? 50000 : skewed(arm, call);
}

TEST(a_rarely_slow_arm_comes_back_and_stays)
{
	each(method, methods) {
		g_autoptr(Race) race = simulate(*method, 20, 20, rarely_slow);
		g_assert_cmpfloat(arm_at(race, 19)->totals.slow.count, >=, 37);
		g_assert_cmpfloat_with_epsilon(share_of(race, 19), 105 / 460.7, 0.02);
		g_assert_cmpfloat(timed_share(race), <, 0.21);
	}
}

static double changing(size_t arm, int call)
{
	return skewed(call < SIMULATED_CALLS / 2 ? arm : 19 - arm, call);
}

TEST(a_new_phase_is_noticed)
{
	each(method, methods) {
		g_autoptr(Race) race = simulate(*method, 20, 20, changing);
		g_assert_true(arm_at(race, 19)->is_wanted);
		g_assert_cmpfloat(arm_at(race, 19)->seen.calls, >, SIMULATED_CALLS / 4.0);
	}
}

static double last_matters(size_t arm, int call)
{
	return arm == 19 ? 100 : arm % 2;
}

TEST(arms_take_turns_if_there_is_no_room)
{
	g_autoptr(Race) race = simulate(METHOD_RACING, 20, 8, last_matters);

	g_assert_true(arm_at(race, 19)->is_wanted);
	g_assert_cmpfloat_with_epsilon(share_of(race, 19), 100 / 110.0, 0.02);
}

TEST(shedding_takes_the_busiest)
{
	g_autoptr(Race) race = race_new(METHOD_RACING, 3, 3);

	arm_at(race, 1)->totals.all.count = 9;
	arm_at(race, 2)->totals.all.count = 5;
	race_observe(race, (Exposure){ 1, 1 });
	race_shed(race);
	g_assert_true(arm_at(race, 1)->is_retired);
	g_assert_cmpuint(wanted_count(race), ==, 2);
}

TEST(names_as_people_type_them)
{
	static const char charge[] = "_ZN4shop4TillIiE6chargeEi";
	static const struct {
		const char *typed, *symbol;
		Match want;
	} cases[] = {
		{ "parse", "parse", MATCH_EXACT },
		{ "parse", "parse.constprop.0", MATCH_EXACT },
		{ "read@plt", "read@@GLIBC_2.2.5", MATCH_EXACT },
		{ "Parse", "xml_parse_all", MATCH_PART },
		{ "parsed", "parse", MATCH_NONE },
		{ " ", "parse", MATCH_NONE },
		{ charge, charge, MATCH_EXACT },
		{ "shop::Till<int>::charge", charge, MATCH_EXACT },
		{ "Till::charge", charge, MATCH_SCOPED },
		{ "charge(int)", charge, MATCH_SCOPED },
		{ "charge(double)", charge, MATCH_NONE },
		{ "Till<long>::charge", charge, MATCH_NONE },
		{ "harge", charge, MATCH_PART },
		{ "Key::operator<", "_ZN2db3KeyltERKS0_", MATCH_SCOPED },
		{ "panics::charge", "_ZN6panics6charge17h0123456789abcdefE", MATCH_EXACT },
		{ "Server.Serve", "net/http.(*Server).Serve", MATCH_SCOPED },
		{ "http.(*Server).Serve", "net/http.(*Server).Serve", MATCH_SCOPED },
		{ "Sort", "slices.Sort[...]", MATCH_SCOPED },
	};

	each(c, cases) {
		g_autoptr(Pattern) pattern = pattern_new(c->typed);
		if (pattern_match(pattern, c->symbol) != c->want)
			g_error("%s against %s gives %d", c->typed, c->symbol,
				pattern_match(pattern, c->symbol));
	}
}

static int no_debug_file(void *context, const Binary *binary, const char *path)
{
	return -1;
}

// A program of tests/workloads/zoom, waiting for its start.
typedef struct {
	GPid pid;
	int input;
	Target *target;
} Waiting;

static Waiting start_waiting(const char *name)
{
	g_autofree char *relative = g_strconcat("../zoom/", name, NULL);
	g_autofree char *path = workload_path(relative);
	g_autoptr(GError) error = NULL;
	auto_fd output = -1;
	Waiting waiting;
	char ready;

	g_spawn_async_with_pipes(NULL, (char *[]){ path, NULL }, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
				 NULL, NULL, &waiting.pid, &waiting.input, &output, NULL, &error);
	g_assert_no_error(error);
	g_assert_cmpint(read(output, &ready, 1), ==, 1);
	waiting.target = target_open(waiting.pid, no_debug_file, NULL, &error);
	g_assert_no_error(error);
	return waiting;
}

static void end_waiting(Waiting *waiting)
{
	target_free(waiting->target);
	kill(waiting->pid, SIGKILL);
	waitpid(waiting->pid, NULL, 0);
	close(waiting->input);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waiting, end_waiting)

// The error, or the function's name, its pieces, and what happens at its sites.
static char *describe(Target *target, const char *typed)
{
	g_autoptr(GError) error = NULL;
	FileOffset place;
	g_autoptr(Plan) plan = target_find(target, typed, &place, &error) ?
				       target_plan(target, place, &error) :
				       NULL;
	if (!plan)
		return g_strdup(error->message);

	GString *text = g_string_new(target_name(target, place).function);
	g_string_append(text, plan->summary.parts[1].size ? " in pieces:" : ":");
	array_each(const struct site, site, plan->sites)
		if (site->flags & SITE_RESTART)
			g_string_append(text, " restart");
	array_each(const PlannedCall, call, plan->calls) {
		FileOffset callee = { place.binary, call->target };
		g_string_append_printf(text, " %s%s", call->is_tail ? "tail-" : "",
				       call->target ? target_name(target, callee).function : "*");
	}
	g_assert_cmpuint(plan->summary.skipped_calls, ==, 0);
	return g_string_free(text, FALSE);
}

TEST(functions_are_found_and_planned_or_refused)
{
	static const struct {
		const char *program, *typed, *want[5];
	} cases[] = {
		{ "flows",
		  "dispatch",
		  { "dispatch in pieces:", "complain complain", " tail-twice", " tail-*",
		    " getppid@plt" } },
		{ "flows", "count_d", { "count_down: restart tail-twice" } },
		{ "flows", "usleep", { "usleep: " } },
		{ "flows", "folded_in", { "is inlined", " | flows+0x", "dispatch (flows.c:" } },
		{ "flows", "strlen", { "a variant for each kind of CPU" } },
		{ "flows", "e", { "matches several", " more" } },
		{ "flows", "no_such_thing", { "has no function" } },
		{ "flows", "flows+0xfffffff", { "where it begins and ends" } },
		{ "flows", "holds_table", { "cannot probe holds_table", "data among its code" } },
		{ "flows", "overlaps", { "the middle of an instruction" } },
		{ "flows", "undecodable", { "cannot be decoded" } },
		{ "throws", "check", { "shop::check(int) (throws.cc:", "shop::check(double)" } },
		{ "throws", "check(double)", { "shop::check:" } },
		{ "throws", "charge", { "shop::Till<int>::charge in pieces:", "_Unwind_Resume" } },
		{ "grows", "descend", { "main.(*walker).descend: restart", " time.Sleep" } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases);) {
		const char *program = cases[i].program;
		g_auto(Waiting) waiting = start_waiting(program);
		for (; i < G_N_ELEMENTS(cases) && !strcmp(cases[i].program, program); i++) {
			g_autofree char *text = describe(waiting.target, cases[i].typed);
			g_assert_cmpuint(strlen(text), <, 1000);
			each(part, cases[i].want)
				assert_contains(text, *part ?: "");
		}
	}
}

static bool is_accepted(const Plan *plan)
{
	g_autoptr(GVariant) value = g_variant_ref_sink(plan_to_value(plan));
	g_autoptr(Plan) copy = plan_from_value(value);
	return copy;
}

TEST(a_workers_plan_is_checked)
{
	g_autoptr(Plan) plan = plan_new();

	g_assert_false(is_accepted(plan));
	plan->summary.parts[0] = (struct part){ 100, 10 };
	struct site *site = array_slot(plan->sites, struct site, 0);
	PlannedCall *call = array_slot(plan->calls, PlannedCall, 0);
	*site = (struct site){ 100, .flags = SITE_ENTRY, .calls = TALLY_FIRST_CALL };
	g_assert_true(is_accepted(plan));
	site->offset = 110;
	g_assert_false(is_accepted(plan));
	site->offset = 109;
	call->after = 1;
	g_assert_false(is_accepted(plan));
	call->after = NO_SITE;
	site->calls++;
	g_assert_false(is_accepted(plan));
}

TEST(wrong_parameters_are_named)
{
	static const char *const cases[][3] = {
		{ "pid", "0", "pid: " },
		{ "seconds", "601", "at most 600" },
		{ "method", "guess", "rejects" },
		{ "limit", "3", "zoom takes pid" },
		{ "function", "f", "needs a pid" },
	};

	each(c, cases) {
		g_autoptr(GPtrArray) parameters = g_ptr_array_new();
		g_autoptr(GError) error = NULL;
		ZoomRequest request;
		g_ptr_array_add(parameters, (void *)(*c)[0]);
		g_ptr_array_add(parameters, (void *)(*c)[1]);
		g_assert_false(zoom_parse(parameters, &request, &error));
		g_assert_error(error, DWELL_ERROR, ERROR_USAGE);
		assert_contains(error->message, (*c)[2]);
	}
}

TEST(any_answer_can_be_printed)
{
	static const char *const answers[] = {
		"{}",
		"{\"calls\": [1, {\"function\": \"a\\u001b[2J\", \"share\": 1e300, \"count\": -1},"
		" {\"function\": \"\\u001b\", \"tail_call\": true}], \"histogram\": [{\"count\": 5}, 3]}",
	};

	each(answer, answers) {
		g_autoptr(json_t) json = json_loads(*answer, 0, NULL);
		g_autoptr(GString) text = g_string_new(NULL);
		g_assert_nonnull(json);
		zoom_print(&(Page){ text, false, 80 }, json);
		assert_contains(text->str, "0 calls");
		g_assert_null(strchr(text->str, '\033'));
	}
}
