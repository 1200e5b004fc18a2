#include "zoom/race.h"

#include "base/clock.h"
#include "base/intern.h"

#include <math.h>

// The normal approximation holds from here. An arm with fewer pulls has cost little, and stays.
#define MIN_PULLS 30
#define ERROR_DEVIATIONS 1.96
// An arm with this share of the function's time is what the user came for.
#define MAJOR_SHARE 0.2
// Equal arms never part, so from here it is enough that an arm is surely not a major one.
#define TIE_PULLS 100
// Slow calls that take this share of the function's time keep their arm, or start a hunt.
#define SPIKE_SHARE 0.02
#define HUNT_GAPS 4
#define ROUND_NS SECOND
// A new round waits until the retired arms have been timed for no more than this share of it.
#define MAX_DUTY 0.025
#define REJECTS_PULLS_PER_ARM 100

const char *const method_names[] = { "racing", "rejects", "all", NULL };

static Sums since(Sums now, Sums before)
{
	return (Sums){ now.count - before.count, now.ns - before.ns, now.squares - before.squares };
}

static Sums in_round(const Arm *arm)
{
	return since(arm->totals.all, arm->before_round);
}

static void retire(Arm *arm)
{
	arm->is_wanted = false;
	arm->is_retired = true;
}

static bool has_survived(const Arm *arm)
{
	return arm->is_wanted && in_round(arm).count;
}

static int by_turn(const void *left, const void *right)
{
	const Arm *a = *(const Arm *const *)left, *b = *(const Arm *const *)right;
	return COMPARE(has_survived(b), has_survived(a)) ?: COMPARE(a->seen.ns, b->seen.ns);
}

// Where there is no room for all, those that have been seen least get their turn.
static void start_round(Race *race)
{
	g_autoptr(GPtrArray) queue = g_ptr_array_new();

	array_each(Arm, arm, race->arms)
		if (!arm->is_unusable)
			g_ptr_array_add(queue, arm);
	g_ptr_array_sort(queue, by_turn);
	for (guint i = 0; i < queue->len; i++) {
		Arm *arm = queue->pdata[i];
		arm->is_wanted = i < race->room;
		arm->before_round = arm->totals.all;
		arm->seen_in_round = (Exposure){};
	}
	race->round_start = race->seen;
	race->function_before_round = race->function.all;
	race->rounds++;
}

Race *race_new(Method method, size_t arm_count, size_t room)
{
	Race *race = g_new0(Race, 1);

	*race = (Race){ .method = method, .arms = array_new(Arm), .room = room };
	g_array_set_size(race->arms, arm_count);
	start_round(race);
	return race;
}

void race_free(Race *race)
{
	g_array_unref(race->arms);
	g_free(race);
}

void race_observe(Race *race, Exposure now)
{
	Exposure passed = { now.calls - race->seen.calls, now.ns - race->seen.ns };

	array_each(Arm, arm, race->arms) {
		arm->recent_pulls = arm->totals.all.count - arm->pulls;
		arm->pulls = arm->totals.all.count;
		if (!arm->is_attached)
			continue;
		arm->seen.calls += passed.calls;
		arm->seen.ns += passed.ns;
		arm->seen_in_round.calls += passed.calls;
		arm->seen_in_round.ns += passed.ns;
	}
	race->seen = now;
	// Attaching takes a while, and a slow call in that time tells a hunt nothing.
	array_each(const Arm, arm, race->arms)
		if (race->hunt.is_on && arm->is_wanted && !arm->is_attached)
			race->hunt.function = race->function;
}

// Probes slow the program down, so its calls are a better clock than time, if there are enough.
double race_scale(const Race *race, const Arm *arm)
{
	if (arm->seen.calls >= MIN_PULLS / 3.0)
		return race->seen.calls / arm->seen.calls;
	return arm->seen.ns ? race->seen.ns / arm->seen.ns : 0;
}

static Exposure round_length(const Race *race)
{
	return (Exposure){ race->seen.calls - race->round_start.calls,
			   race->seen.ns - race->round_start.ns };
}

// In calls of the function if the round has enough of them, and otherwise in time.
static double units(const Race *race, Exposure seen)
{
	return MAX(round_length(race).calls >= MIN_PULLS ? seen.calls : seen.ns, 1);
}

// An arm's mean times its rate, with the bounds of that.
typedef struct {
	double low, middle, high;
} Score;

static Score score_of(const Race *race, const Arm *arm)
{
	Sums sums = in_round(arm);
	if (!sums.count)
		return (Score){};

	double mean = sums.ns / sums.count, rate = sums.count / units(race, arm->seen_in_round);
	double margin = ERROR_DEVIATIONS *
			sqrt(MAX(sums.squares / sums.count - mean * mean, 0) / sums.count);
	return (Score){ (mean - margin) * rate, mean * rate, (mean + margin) * rate };
}

// A function that does not return has no time of its own, only that of its calls.
static double major_score(const Race *race)
{
	double own = since(race->function.all, race->function_before_round).ns, arms = 0;

	array_each(const Arm, arm, race->arms)
		arms += score_of(race, arm).middle;
	return MAJOR_SHARE * MAX(arms, own / units(race, round_length(race)));
}

// Judged over all rounds, since most rounds see none of its slow calls.
static bool is_spiky(const Race *race, const Arm *arm)
{
	return arm->totals.slow.count && race->function.all.count &&
	       arm->totals.slow.ns * race_scale(race, arm) >= SPIKE_SHARE * race->function.all.ns;
}

static bool contends(const Race *race, const Arm *arm, double min_pulls)
{
	return arm->is_wanted && in_round(arm).count >= min_pulls && !is_spiky(race, arm);
}

static Arm *lowest(const Race *race, double min_pulls)
{
	Arm *found = NULL;

	array_each(Arm, arm, race->arms)
		if (contends(race, arm, min_pulls) &&
		    (!found || score_of(race, arm).middle < score_of(race, found).middle))
			found = arm;
	return found;
}

static bool is_surely_last(const Race *race, const Arm *last)
{
	double high = score_of(race, last).high;
	bool has_rival = false;

	array_each(const Arm, arm, race->arms) {
		if (arm == last || !contends(race, arm, MIN_PULLS))
			continue;
		if (score_of(race, arm).low <= high)
			return false;
		has_rival = true;
	}
	return has_rival;
}

static void run_racing(Race *race)
{
	double major = major_score(race);

	array_each(Arm, arm, race->arms)
		if (contends(race, arm, TIE_PULLS) && score_of(race, arm).high < major)
			retire(arm);
	for (Arm *arm; (arm = lowest(race, MIN_PULLS)) && score_of(race, arm).middle < major &&
		       is_surely_last(race, arm);)
		retire(arm);
}

uint64_t rejects_pulls(size_t arm_count, uint64_t budget, size_t phase)
{
	double harmonic = 0.5;

	for (size_t i = 2; i <= arm_count; i++)
		harmonic += 1.0 / (double)i;
	return (uint64_t)ceil((double)(budget - arm_count) /
			      (harmonic * (double)(arm_count + 1 - phase)));
}

// The program chooses what is pulled. So an arm that has had as many chances as it needs pulls, or
// that another has far outrun, is not waited for.
static bool is_phase_over(const Race *race)
{
	size_t entered = 0, left = 0;
	double fewest = INFINITY, most = 0;

	array_each(const Arm, arm, race->arms) {
		double pulls = in_round(arm).count;
		entered += pulls && !is_spiky(race, arm);
		if (!contends(race, arm, 1))
			continue;
		left++;
		fewest = MIN(fewest, pulls);
		most = MAX(most, pulls);
	}
	if (left < 2)
		return false;
	double due = (double)rejects_pulls(entered, REJECTS_PULLS_PER_ARM * entered,
					   entered - left + 1);
	return fewest >= due || round_length(race).calls >= 2 * due || most >= 100 * due;
}

static void run_rejects(Race *race)
{
	double major = major_score(race);

	for (Arm *arm;
	     (arm = lowest(race, 1)) && score_of(race, arm).middle < major && is_phase_over(race);)
		retire(arm);
}

static bool has_benched(const Race *race)
{
	array_each(const Arm, arm, race->arms)
		if (!arm->is_wanted && !arm->is_unusable)
			return true;
	return false;
}

// By the majority, or an arm that survived for long would put off the next round.
static bool is_round_over(const Race *race)
{
	double allowed = MAX_DUTY * units(race, round_length(race));
	int votes = 0;

	array_each(const Arm, arm, race->arms)
		if (!arm->is_wanted && in_round(arm).count)
			votes += units(race, arm->seen_in_round) <= allowed ? 1 : -1;
	return round_length(race).ns >= ROUND_NS && votes >= 0;
}

// Weighted by time, so that many small delays do not hide a large one.
static double typical_ns(Sums sums)
{
	return sums.ns > 0 ? sums.squares / sums.ns : 0;
}

static void mark_hunt(Race *race, bool is_on)
{
	race->hunt.is_on = is_on;
	race->hunt.calls = race->seen.calls;
	race->hunt.function = race->function;
	race->hunt.rest = race->rest;
}

// The function's own code or the scheduler may be to blame, so each hunt needs twice the evidence.
static bool start_hunt(Race *race)
{
	Sums spikes = since(race->rest.slow, race->hunt.rest.slow);
	double size_ns = typical_ns(spikes), count = size_ns > 0 ? spikes.ns / size_ns : 0;

	if (count < ldexp(1.5, (int)race->hunts) ||
	    spikes.ns < SPIKE_SHARE * since(race->function.all, race->hunt.function.all).ns)
		return false;
	race->hunt.size_ns = size_ns;
	race->hunt.until_calls = race->seen.calls +
				 HUNT_GAPS * (race->seen.calls - race->hunt.calls) / count;
	race->hunts++;
	mark_hunt(race, true);
	return true;
}

static bool is_hunt_over(const Race *race)
{
	Sums slow = since(race->function.slow, race->hunt.function.slow);
	return typical_ns(slow) >= race->hunt.size_ns / 2 ||
	       race->seen.calls >= race->hunt.until_calls;
}

void race_decide(Race *race, bool may_attach)
{
	if (race->hunt.is_on && !is_hunt_over(race))
		return;
	if (race->hunt.is_on)
		mark_hunt(race, false);

	if (may_attach && has_benched(race) && (start_hunt(race) || is_round_over(race)))
		start_round(race);
	else if (race->method == METHOD_RACING)
		run_racing(race);
	else if (race->method == METHOD_REJECTS)
		run_rejects(race);
}

void race_shed(Race *race)
{
	Arm *busiest = NULL;

	array_each(Arm, arm, race->arms)
		if (arm->is_wanted && arm->recent_pulls > (busiest ? busiest->recent_pulls : 0))
			busiest = arm;
	if (busiest)
		retire(busiest);
}
