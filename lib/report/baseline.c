#include "report/baseline.h"

#include "profile/origin.h"

#include <string.h>

// Lengths that differ by more than this factor get a note.
#define UNEQUAL 1.1

static double captured_ns(const Profile *profile)
{
	return (double)(span_length(profile->window) - spans_length(profile->gaps));
}

// A file that gives no length cannot be compared by the second.
static Normalize find_normalize(const Query *query, const Profile *profile)
{
	bool has_lengths = window_has_length(profile->window) &&
			   window_has_length(query->baseline->window);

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

static void add_notes(Profile *profile, const Query *query, double scale)
{
	const Profile *baseline = query->baseline;

	bool may_be_a_job = query->fail_above >= 0 || (profile->exits->len && baseline->exits->len);

	if (query->normalize == NORMALIZE_SECOND && may_be_a_job &&
	    (scale > UNEQUAL || scale < 1 / UNEQUAL))
		profile_note(
			profile,
			"This lasted %.2g times as long as the baseline, and they are compared by the second. If both did the same work, use --normalize none.",
			scale);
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
	g_autoptr(GString) line = g_string_new("Compared with ");

	append_window(line, json_object_get(baseline, "window"));
	g_string_append_printf(line, ", which cost %s; %s.",
			       cost_text(report, field_number(baseline, "total")).s,
			       !strcmp(how, "second") ? "by the second" :
			       !strcmp(how, "total")  ? "as shares of the total" :
							"as it is");
	page_wrap(page, INK_PLAIN, line->str, 0);
	page_printf(page, INK_PLAIN, "\n");
}
