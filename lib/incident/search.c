#include "incident/search.h"

#include "incident/detector.h"
#include "store/detail_plan.h"

// So much before the window is read too, to learn what is usual.
#define LEAD_NS (10 * MINUTE)
#define COARSE_LEAD_NS HOUR
// And so much after it, to see whether an episode has ended.
#define TAIL_NS (2 * MINUTE)

static bool add_piece(void *detector, Profile *piece, GError **err)
{
	detector_add(detector, piece);
	return true;
}

// Moves the start past the time that has only hours' rollups, in which no episode could show.
static bool plan(Store *store, Span *window, bool *is_coarse, GError **err)
{
	double rows;
	g_autoptr(GArray) usual = plan_window(store, *window, DETAIL_AUTO, &rows, err);
	g_autoptr(GArray) finest = usual ? plan_window(store, *window, DETAIL_FULL, &rows, err) :
					   NULL;

	if (!finest)
		return false;
	array_each(const ChosenSegment, choice, usual)
		*is_coarse |= choice->segment.resolution_ns;
	array_each(const ChosenSegment, choice, finest)
		if (choice->segment.resolution_ns > MINUTE)
			window->start_ns = MAX(window->start_ns, choice->segment.window.end_ns +
									 choice->segment.clock_ns);
	return true;
}

// In steps, since only a whole step is sure to have all of its samples.
static bool read_all(Detector *detector, Store *store, Span span, const Query *query, GError **err)
{
	int64_t step_ns = query->detail == DETAIL_FULL ? 10 * MINUTE : HOUR;
	g_autoptr(GArray) gaps = array_new(Span);

	if (!store_gaps(store, span, gaps, err))
		return false;
	for (Span step = span; step.start_ns < span.end_ns; step.start_ns = step.end_ns) {
		step.end_ns = MIN(step.start_ns - step.start_ns % step_ns + step_ns, span.end_ns);
		if (!store_each(store, step, query, add_piece, detector, err))
			return false;
		array_each(const Span, gap, gaps)
			step.end_ns = span_holds(*gap, step.end_ns) ? gap->end_ns : step.end_ns;
		detector_advance(detector, step.end_ns);
	}
	return true;
}

bool search_store(Search *search, Store *store, Span window, const Query *query, GError **err)
{
	g_autoptr(Query) everything = query_new();
	g_autoptr(GArray) found = episodes_new();
	Span all, read = { window.start_ns - LEAD_NS, window.end_ns + TAIL_NS };
	bool is_coarse = false;

	if (!store_span(store, &all, err) || !plan(store, &read, &is_coarse, err))
		return false;
	search->hours_ns = span_length(span_clip(window, (Span){ all.start_ns, read.start_ns }));
	read.start_ns -= is_coarse && !search->hours_ns ? COARSE_LEAD_NS : 0;
	everything->without_runs = true;
	everything->viewer = query->viewer;
	everything->is_wanted = query->is_wanted;
	everything->asker = query->asker;
	everything->detail = is_coarse ? DETAIL_MINUTE : DETAIL_FULL;
	g_autoptr(Detector) detector = detector_new(store_idle_rules(store), is_coarse);
	if (!read_all(detector, store, span_clip(read, all), everything, err))
		return false;
	detector_take(detector, 0, found);
	array_each(Episode, episode, found) {
		episode->is_open &= read.end_ns >= all.end_ns;
		if (episode_is_shown(episode, window, query->viewer))
			episodes_add(search->episodes, episode, 0);
	}
	search->services = MAX(search->services, detector_count(detector, query->viewer));
	search->is_coarse |= is_coarse;
	return true;
}

GArray *search_profile(const Profile *profile, const IdleRules *rules)
{
	g_autoptr(Detector) detector = detector_new(rules, false);
	GArray *episodes = episodes_new();

	if (span_length(profile->window) < MINUTE || span_length(profile->window) > HOUR ||
	    profile->resolution_ns || !profile->accounts->len)
		return episodes;
	detector_add(detector, profile);
	detector_advance(detector, profile->window.end_ns);
	detector_take(detector, 0, episodes);
	return episodes;
}
