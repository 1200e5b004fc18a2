#include "report/baseline.h"

#include "model/job.h"
#include "model/origin.h"

#include <math.h>
#include <string.h>

// Lengths that differ by more than this factor get a note.
#define UNEQUAL 1.1

static double captured_ns(const Profile *profile)
{
	return (double)(span_length(profile->window) - spans_length(profile->gaps));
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

static double find_scale(const Query *query, const Tree *before, const Tree *after)
{
	double lengths = captured_ns(after->profile) / MAX(captured_ns(before->profile), 1);

	if (query->normalize == NORMALIZE_TOTAL)
		return (double)tree_node(after, 0)->cost /
		       (double)MAX(tree_node(before, 0)->cost, 1);
	return find_normalize(query, after->profile) == NORMALIZE_SECOND ? lengths : 1;
}

// An imported file does not say whether it holds a whole command or some seconds of a service.
static bool may_be_finished(const Profile *profile)
{
	return profile_is_imported(profile) || state_of(profile) == JOB_FINISHED;
}

bool baseline_may_need_totals(const Profile *profile, const Query *query)
{
	return !query->has_normalize && find_normalize(query, profile) == NORMALIZE_SECOND &&
	       (may_be_finished(profile) || may_be_finished(query->baseline));
}

const char *baseline_shortfall(const Profile *profile, const Query *query)
{
	if (find_normalize(query, profile) != NORMALIZE_NONE || state_of(profile) == JOB_FINISHED)
		return NULL;
	if (state_of(profile) == JOB_UNFINISHED && state_of(query->baseline) == JOB_FINISHED)
		return "Unlike the baseline, this command did not run to its end, so its totals are too low.";
	if (spans_length(profile->gaps) &&
	    UNEQUAL * captured_ns(profile) < captured_ns(query->baseline))
		return "Part of this window was not captured, so its totals are too low.";
	return NULL;
}

static void add_notes(Profile *profile, const Query *query, double scale)
{
	const Profile *baseline = query->baseline;
	const char *shortfall = baseline_shortfall(profile, query);

	if (baseline_may_need_totals(profile, query) && (scale > UNEQUAL || scale < 1 / UNEQUAL))
		profile_note(
			profile,
			"This holds %s and the baseline %s, and they are compared by the second. If both did the same work, use --normalize none.",
			text_duration((int64_t)captured_ns(profile)).s,
			text_duration((int64_t)captured_ns(baseline)).s);
	if (shortfall)
		profile_note(profile, "%s", shortfall);
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		if (baseline->lost[cause])
			profile_note(profile, "Lost in the baseline (%s): %s %s.",
				     loss_causes[cause].name, text_count(baseline->lost[cause]).s,
				     loss_causes[cause].what);
}

double baseline_describe(json_t *report, Profile *profile, const Query *query, const Tree *before,
			 const Tree *after)
{
	const Profile *baseline = query->baseline;
	bool has_both = (baseline->accounts->len || baseline->samples->len) &&
			(profile->accounts->len || profile->samples->len);
	double scale = has_both ? find_scale(query, before, after) : 0;

	json_object_set_new(report, "baseline",
			    json_pack("{so so ss so}", "window", window_json(baseline), "total",
				      json_count(tree_node(before, 0)->cost), "normalize",
				      normalize_names[find_normalize(query, profile)], "scale",
				      scale > 0 ? json_real(scale) : json_null()));
	if (scale > 0)
		add_notes(profile, query, scale);
	else
		profile_note(
			profile,
			"One side has no data, so nothing was compared; choose the baseline with --baseline, --baseline-since or --baseline-select.");
	return scale;
}

void baseline_print(Page *page, const json_t *report)
{
	const json_t *baseline = json_object_get(report, "baseline");
	const char *how = field_text(baseline, "normalize");
	double scale = field_real(baseline, "scale");
	g_autoptr(GString) line = g_string_new("Compared with ");

	append_window(line, json_object_get(baseline, "window"));
	g_string_append_printf(line, ", which cost %s; ",
			       cost_text(report, field_number(baseline, "total")).s);
	g_string_append(line, !strcmp(how, "second") ? "by the second" :
			      !strcmp(how, "total")  ? "as shares of the total" :
						       "as totals");
	if (scale > 0 && fabs(scale - 1) >= 0.005)
		g_string_append_printf(line, ", so its costs are multiplied by %.3g", scale);
	g_string_append_c(line, '.');
	page_wrap(page, INK_PLAIN, line->str, 0);
	page_printf(page, INK_PLAIN, "\n");
}

char *baseline_verdict(const json_t *report, const Comparison *comparison)
{
	Change total = comparison_total(comparison);
	Short noise = cost_text(report, (int64_t)change_noise(total));

	switch (comparison_judge(comparison, total)) {
	case CHANGE_REAL:
		return g_strdup_printf("Beyond sampling noise (+/- %s).", noise.s);
	case CHANGE_NOISE:
		return g_strdup_printf("Within sampling noise (+/- %s).", noise.s);
	default:
		return g_strdup_printf(
			"Beyond sampling noise (+/- %s), but under the %g%% by which two runs may differ anyway.",
			noise.s, 100 * comparison_least(comparison).of_itself);
	}
}
