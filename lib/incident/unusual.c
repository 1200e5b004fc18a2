#include "incident/unusual.h"

#include <math.h>

// With what the ring holds, that is a minute.
#define MIN_PAST_NS (40 * SECOND)
#define MIN_PAST_SLOTS 3
// Times its peak. Waits come in bursts, and running is steadier.
#define RUNNING_FACTOR 1.5
#define WAITING_FACTOR 2
#define LOAD_FACTOR 2.5
// In threads, on top of that.
#define MIN_RISE 0.1
#define MIN_LOAD_RISE 0.15
// Where waits are sampled coarsely, fewer samples than this are chance.
#define MIN_SAMPLES 3
// It must also have grown this many times more than the service's other code.
#define SHAPE_FACTOR 2
// The daemon's. A recording's are finer.
#define RUNNING_SAMPLE_NS (20.0 * MILLISECOND)
// What may have escaped sampling so far.
#define UNSEEN_NS (3 * RUNNING_SAMPLE_NS)
// More load makes threads wait for a CPU too, but for less than this part of their running.
#define STARVED_SHARE 0.75
// Of the past's windows.
#define STEADY_SHARE 0.4
#define USUALLY_YOUNG_SHARE 0.5
#define SCHEDULE_SLACK 0.05
#define SCHEDULE_SLACK_NS (5 * SECOND)
// Timers are set to multiples of this. A fault comes back that punctually once in sixty times.
#define ROUND_PERIOD_NS (5 * MINUTE)
#define MIN_ROUND_SLOTS 60
#define ROUND_SLACK_NS (2 * SECOND)

bool past_is_enough(const Past *past)
{
	return past->slots >= MIN_PAST_SLOTS &&
	       past->slots * (double)past->pace.slot_ns >= MIN_PAST_NS;
}

// One new process after another is at work there, for longer than any of them is young.
static bool outlasts_a_start(const Past *past, const Place *place, int64_t slot)
{
	int64_t slots = MAX(YOUNG_NS / past->pace.slot_ns + 2, MIN_PAST_SLOTS), busy = 0;

	while (busy < MIN(slots, past->pace.ring) && place_at(past, place, slot - busy) > 0)
		busy++;
	return busy == slots;
}

// An idle service may wake up to do a job, and a new process to start up.
static bool can_be_judged(const Past *past, const Place *place, int64_t slot, bool is_server)
{
	return place->flags & PLACE_HOLDS_CLIENT ||
	       (is_server && past->busy_slots >= STEADY_SHARE * past->slots &&
		(!(place->flags & PLACE_YOUNG) || outlasts_a_start(past, place, slot) ||
		 past->young_slots >= USUALLY_YOUNG_SHARE * past->slots));
}

static bool is_above_peak(const Past *past, const Place *place, double rate)
{
	double factor = place->flags & PLACE_LOAD ? LOAD_FACTOR :
			place->flags & PLACE_RUNS ? RUNNING_FACTOR :
						    WAITING_FACTOR;
	double rise = place->flags & PLACE_LOAD ? MIN_LOAD_RISE : MIN_RISE;

	return rate > factor * place_peak(past, place) +
			      MAX(rise, MIN_SAMPLES * (double)place->coarsest / past->pace.window);
}

// How much more the service runs than usual, apart from this place, and give or take its noise.
static double load_growth(const Past *past, const Place *place, int64_t slot, double unseen)
{
	double now = place_rate(past, &past->running, slot),
	       usual = place_mean(past, &past->running);

	if (place->flags & PLACE_RUNS) {
		now -= place_rate(past, place, slot);
		usual -= place_mean(past, place);
	}
	now += sqrt(MAX(now, 0) * RUNNING_SAMPLE_NS /
		    (double)(past->pace.window * past->pace.slot_ns));
	return MAX(now / MAX(usual, unseen), 1);
}

bool place_is_unusual(const Past *past, const Place *place, int64_t slot, bool is_server)
{
	double rate = place_rate(past, place, slot);
	double unseen = UNSEEN_NS / (past->slots * (double)past->pace.slot_ns);

	if (!is_above_peak(past, place, rate) || !can_be_judged(past, place, slot, is_server))
		return false;
	if (place->flags & PLACE_LOAD)
		return true;
	// Of one that calls nearly all, too little is left to tell the load by.
	if (place->flags & PLACE_CALLER &&
	    2 * place_mean(past, place) > place_mean(past, &past->running))
		return false;
	if (place->flags & PLACE_RUNNABLE &&
	    rate < STARVED_SHARE * place_rate(past, &past->running, slot))
		return false;
	return rate > SHAPE_FACTOR * MAX(place_mean(past, place), unseen) *
			      load_growth(past, place, slot, unseen);
}

bool past_has_more_load(const Past *past, int64_t slot)
{
	double grown = 0;

	for (guint i = 0; i < past->active->len; i++) {
		const Place *place = past->active->pdata[i];
		if ((place->flags & (PLACE_RUNS | PLACE_LOAD | PLACE_CALLER)) == PLACE_RUNS)
			grown += MIN(place_rate(past, place, slot),
				     2 * LOAD_FACTOR * place_mean(past, place));
	}
	return grown > LOAD_FACTOR * place_mean(past, &past->running);
}

static bool keeps_its_period(const Past *past, const Place *place, int64_t start_slot)
{
	double period = (double)(place->starts[0] - place->starts[1]);
	double slack = SCHEDULE_SLACK * period +
		       MAX((double)SCHEDULE_SLACK_NS / (double)past->pace.slot_ns, 1);

	return place->starts[1] && ABS((double)(start_slot - place->starts[0]) - period) <= slack;
}

// One interval is weaker evidence than two, and so not enough where clients are held up.
static bool has_round_period(const Past *past, const Place *place, int64_t start_slot)
{
	int64_t unit = MAX(ROUND_PERIOD_NS / past->pace.slot_ns, MIN_ROUND_SLOTS);
	int64_t slack = ROUND_SLACK_NS / past->pace.slot_ns, period = start_slot - place->starts[0];

	return place->starts[0] && !(place->flags & PLACE_HOLDS_CLIENT) && period > slack &&
	       (period + slack) % unit <= 2 * slack;
}

bool place_is_on_schedule(const Past *past, const Place *place, int64_t slot, int64_t start_slot)
{
	return (keeps_its_period(past, place, start_slot) ||
		has_round_period(past, place, start_slot)) &&
	       place_rate(past, place, slot) <= WAITING_FACTOR * place->episode_peak;
}
