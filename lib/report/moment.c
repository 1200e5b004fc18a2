#include "report/moment.h"

#include "base/text.h"
#include "model/origin.h"

// A live thread's totals are read each second.
#define SILENCE_NS (2 * SECOND)

static int64_t last_captured_ns(const Profile *profile)
{
	array_each(const Span, gap, profile->gaps)
		if (gap->end_ns >= profile->window.end_ns)
			return gap->start_ns;
	return profile->window.end_ns;
}

// A sweep takes time, so an open wait reaches a little past the end of its chunk.
bool sample_waits_at(const Sample *sample, int64_t time_ns)
{
	return sample->flags & SAMPLE_SPAN && sample->time_ns < time_ns &&
	       sample_end(sample) + !!(sample->flags & SAMPLE_OPEN) > time_ns;
}

static bool has_live_thread(const Profile *profile, int64_t time_ns)
{
	g_autoptr(GHashTable) ended = idmap_new(NULL);

	array_each(const Sample, sample, profile->samples)
		if (sample_waits_at(sample, time_ns))
			return true;
	array_each(const Exit, exit, profile->exits)
		g_hash_table_add(ended, ID(dict_thread(profile->dict, exit->thread)->id));
	array_each(const Account, account, profile->accounts)
		if (account->span.end_ns > time_ns - SILENCE_NS &&
		    !g_hash_table_contains(ended,
					   ID(dict_thread(profile->dict, account->thread)->id)))
			return true;
	return false;
}

static void note_ended(Profile *profile)
{
	int64_t last_ns = 0;

	array_each(const Account, account, profile->accounts)
		last_ns = MAX(last_ns, account->span.end_ns);
	profile_note(
		profile,
		"There is no data for the end of this window: these threads were last seen at %s. Choose an earlier moment with --until.",
		text_instant(last_ns).s);
}

// Returns why a wait can be missing, or NULL.
static const char *find_doubt(const Profile *profile, int64_t time_ns)
{
	if (profile_is_imported(profile))
		return "This file shows only the waits that began while it was recorded";
	if (profile->lost[LOSS_SWEEP] || profile->lost[LOSS_NO_STORAGE])
		return "Some threads could not be read";
	array_each(const Sample, sample, profile->samples)
		if (sample->flags & SAMPLE_ROLLED && sample_end(sample) >= time_ns)
			return "Only the longest waits of that time are kept";
	return NULL;
}

Moment moment_find(Profile *profile)
{
	int64_t time_ns = last_captured_ns(profile);

	// Where there is no thread at all, every report's notes say why.
	if (!has_live_thread(profile, time_ns)) {
		if (profile->accounts->len)
			note_ended(profile);
		return (Moment){ time_ns };
	}
	if (time_ns < profile->window.end_ns)
		profile_note(
			profile,
			"This is as of %s, the last moment with data, %s before the end of the window.",
			text_instant(time_ns).s, text_duration(profile->window.end_ns - time_ns).s);
	const char *doubt = find_doubt(profile, time_ns);
	if (doubt)
		profile_note(profile, "%s, so others may have been stuck too.", doubt);
	return (Moment){ time_ns, true, !doubt };
}
