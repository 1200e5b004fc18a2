#include "analysis/baseline.h"

#include "model/job.h"
#include "model/origin.h"

static int64_t captured_ns(const Profile *profile)
{
	return span_length(profile->window) - spans_length(profile->gaps);
}

static JobState state_of(const Profile *profile)
{
	return profile_is_imported(profile) ? JOB_NONE : job_state(profile->job);
}

// A command that was cut short has cost at least its total, so that is worth comparing too.
static Normalize find_normalize(const Query *query, const Profile *profile)
{
	bool has_lengths = window_has_length(profile->window) &&
			   window_has_length(query->baseline->window);

	if (!query->has_normalize && state_of(query->baseline) == JOB_FINISHED &&
	    state_of(profile) != JOB_NONE)
		return NORMALIZE_NONE;
	return query->normalize == NORMALIZE_SECOND && !has_lengths ? NORMALIZE_NONE :
								      query->normalize;
}

// An imported file does not say whether it holds a whole command or some seconds of a service.
static bool may_be_finished(const Profile *profile)
{
	return profile_is_imported(profile) || state_of(profile) == JOB_FINISHED;
}

static bool has_data(const Profile *profile)
{
	return profile->accounts->len || profile->samples->len;
}

static double find_scale(const Baseline *baseline, const Query *query, const Tree *after)
{
	const int64_t *ns = baseline->captured_ns;

	if (!has_data(query->baseline) || !has_data(after->profile))
		return 0;
	if (query->normalize == NORMALIZE_TOTAL)
		return (double)tree_node(after, 0)->cost / (double)MAX(baseline->total, 1);
	return baseline->normalize == NORMALIZE_SECOND ?
		       (double)ns[AFTER] / (double)MAX(ns[BEFORE], 1) :
		       1;
}

static Shortfall find_shortfall(const Baseline *baseline, const Profile *profile)
{
	const int64_t *ns = baseline->captured_ns;

	if (baseline->normalize != NORMALIZE_NONE || state_of(profile) == JOB_FINISHED)
		return SHORTFALL_NONE;
	if (state_of(profile) == JOB_UNFINISHED &&
	    state_of(baseline->tree->profile) == JOB_FINISHED)
		return SHORTFALL_UNFINISHED;
	return spans_length(profile->gaps) &&
			       UNEQUAL_LENGTHS * (double)ns[AFTER] < (double)ns[BEFORE] ?
		       SHORTFALL_GAPS :
		       SHORTFALL_NONE;
}

Baseline *baseline_new(const Query *query, Tree *after, LeastChange least)
{
	const Profile *profile = after->profile;
	Tree *before = after->has_tasks ? tree_with_tasks(query->baseline) :
					  tree_new(query->baseline, query->metric, query->idle);
	Baseline baseline = { before,
			      tree_node(before, 0)->cost,
			      { captured_ns(query->baseline), captured_ns(profile) },
			      find_normalize(query, profile) };
	double scale = baseline.scale = find_scale(&baseline, query, after);

	baseline.comparison = scale > 0 ? comparison_new(before, after, scale, least) : NULL;
	baseline.may_need_totals = !query->has_normalize &&
				   baseline.normalize == NORMALIZE_SECOND &&
				   (may_be_finished(profile) || may_be_finished(query->baseline));
	baseline.has_other_length = scale > UNEQUAL_LENGTHS || scale < 1 / UNEQUAL_LENGTHS;
	baseline.shortfall = find_shortfall(&baseline, profile);
	return g_memdup2(&baseline, sizeof(baseline));
}

void baseline_free(Baseline *baseline)
{
	g_clear_pointer(&baseline->comparison, comparison_free);
	tree_free(baseline->tree);
	g_free(baseline);
}
