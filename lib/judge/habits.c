// Learns from a chunk's waits what is usual at each place, and where each thread gets its work.
#include "judge/judging.h"

#include "base/clock.h"

// Beyond these, what was seen earlier counts for half.
#define REMEMBERED_NS (120.0 * SECOND)
#define REMEMBERED_WAITS 32
// A resting server that answers after this time has waited for news.
#define NEWS_NS (200 * MILLISECOND)

static void add_time(Site *site, const Wait *wait)
{
	double ns = (double)wait->sample->weight;

	if (site->ns > REMEMBERED_NS) {
		site->ns /= 2;
		site->in_request_ns /= 2;
	}
	site->ns += ns;
	site->in_request_ns += wait->is_in_request ? ns : 0;
}

static void count_end(Site *site)
{
	double *counts[] = { &site->ended,	&site->timed_out,  &site->fed,
			     &site->by_busy,	&site->by_fellow,  &site->fellow_work,
			     &site->fellow_run, &site->fellow_rest };

	if (site->ended++ < REMEMBERED_WAITS)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		*counts[i] /= 2;
	site->ended += 0.5;
}

// Threads that wait at the same places do the same job.
static bool are_fellows(const KnownThread *one, const KnownThread *other)
{
	for (int i = 0; i < RECENT_SITES && one->sites[i]; i++)
		if (find_recent_site(other, one->sites[i]) < RECENT_SITES)
			return true;
	return false;
}

// Returns whether the waker brought new work: it had none in hand, or it only paces itself.
static bool add_waker(Judge *judge, const Wait *wait)
{
	const KnownThread *waker = recent_find(&judge->threads, wait->sample->peer.id);
	Doings doings = activities_during(judge, wait->sample->peer.id, wait);
	const double *did = doings.shares;
	double work = did[ACT_WORK] + did[ACT_SLEEP];
	Site *site = wait->site;

	if (waker && are_fellows(waker, wait->known)) {
		site->by_fellow++;
		site->fellow_work += work + did[ACT_SESSION];
		site->fellow_run += did[ACT_RUN];
		site->fellow_rest += did[ACT_LISTEN] + did[ACT_REST];
		return false;
	}
	bool is_fed = work + (waker && waker->listens ? 0 : did[ACT_RUN]) < 0.5;
	site->fed += is_fed;
	site->by_busy += !is_fed;
	// An answer that is late because its server was busy is no news.
	if (wait->form == FORM_ASK)
		return is_fed && !(wait_has_asked(wait) && doings_are_busy(&doings));
	return is_fed || did[ACT_SLEEP] >= 0.5;
}

static void come_home(Judge *judge, KnownThread *known)
{
	for (int i = 0; i < AWAY_SITES && known->away[i]; i++)
		((Site *)recent_get(&judge->sites, known->away[i]))->leads_home = true;
}

static void go_away(KnownThread *known, uint64_t site_key)
{
	int i = 0;

	while (i < AWAY_SITES - 1 && known->away[i] && known->away[i] != site_key)
		i++;
	known->away[i] = site_key;
}

// A quick answer is no new work: a client that polls would be held up in each of its pauses.
static bool can_bring_work(const Wait *wait)
{
	if (wait->form == FORM_ASK)
		return !wait_has_asked(wait) || span_length(wait_span(wait)) >= NEWS_NS;
	return wait->form == FORM_FUTEX || wait->form == FORM_OTHER ||
	       (wait->form == FORM_LISTEN && wait->sample->target != TARGET_DEVICE &&
		wait->sample->target);
}

// The first place to bring a thread work stays its home for as long as it keeps doing so.
static void follow_thread(Judge *judge, Wait *wait, bool brings_work)
{
	KnownThread *known = wait->known;
	bool is_home = wait->site_key == known->home;
	bool is_better = wait->form == FORM_LISTEN || !known->home ||
			 (wait->site->fed > 0.5 * wait->site->ended && wait->form != FORM_ASK);

	if (is_home)
		come_home(judge, known);
	if (is_home || (brings_work && is_better)) {
		memset(known->away, 0, sizeof(known->away));
		bool keeps = brings_work || wait_is_open(wait);
		known->home = keeps ? wait->site_key : 0;
	} else if (known->home) {
		go_away(known, wait->site_key);
		wait->is_away = true;
	}
}

static void add_answer(const Wait *wait)
{
	Site *site = wait->site;

	site->answer_ns = MAX(site->answer_ns - site->answer_ns / REMEMBERED_WAITS,
			      wait->evidence->end_ns - wait->evidence->facts.asked_ns);
}

void habits_learn(Judge *judge)
{
	array_each(Wait, wait, judge->waits) {
		const Sample *sample = wait->sample;
		bool has_ended = !wait_is_open(wait) && !(sample->flags & SAMPLE_OTHER_END);
		bool may_tell = wait->form >= FORM_ASK || wait->form == FORM_LISTEN;

		if (wait->form == FORM_UPSTREAM && wait_has(wait, WAITED_ANSWERED))
			add_answer(wait);
		if (!wait->evidence->has_facts || !may_tell)
			continue;
		add_time(wait->site, wait);
		if (has_ended) {
			count_end(wait->site);
			wait->site->timed_out += !!(sample->flags & SAMPLE_BY_INTERRUPT);
		}
		bool brings_work = has_ended && sample->peer.id && add_waker(judge, wait);
		follow_thread(judge, wait, brings_work && can_bring_work(wait));
	}
}
