#include "incident/episode.h"

#include "model/query.h"

const Label episode_labels[EPISODE_NAMES] = { LABEL_SERVICE_NAME, LABEL_HOST, LABEL_NAMESPACE,
					      LABEL_WORKLOAD };

void episode_clear(Episode *episode)
{
	for (int i = 0; i < EPISODE_NAMES; i++)
		g_free(episode->names[i]);
}

GArray *episodes_new(void)
{
	GArray *episodes = array_new(Episode);

	g_array_set_clear_func(episodes, (GDestroyNotify)episode_clear);
	return episodes;
}

static Span to_seconds(Span span)
{
	span = span_shift(span, SECOND / 2);
	return (Span){ span.start_ns - span.start_ns % SECOND, span.end_ns - span.end_ns % SECOND };
}

void episodes_add(GArray *episodes, const Episode *episode, int64_t shift_ns)
{
	Episode copy = *episode;

	for (int i = 0; i < EPISODE_NAMES; i++)
		copy.names[i] = g_strdup(episode->names[i] ?: "");
	copy.span = to_seconds(span_shift(episode->span, shift_ns));
	copy.baseline = to_seconds(span_shift(episode->baseline, shift_ns));
	g_array_append_val(episodes, copy);
}

bool episode_is_shown(const Episode *episode, Span window, int64_t viewer)
{
	return (viewer == EVERYONE || viewer == episode->owner) &&
	       episode->span.start_ns < window.end_ns &&
	       (episode->is_open || episode->span.end_ns > window.start_ns);
}

bool episode_has_thread(const Episode *episode, const Dict *dict, uint32_t thread)
{
	for (int i = 0; i < EPISODE_NAMES; i++)
		if (!g_str_equal(dict_label(dict, thread, episode_labels[i]), episode->names[i]))
			return false;
	return dict_thread(dict, thread)->owner == episode->owner;
}

bool episode_is_in(const Episode *episode, const Profile *profile)
{
	array_each(const Account, account, profile->accounts)
		if (episode_has_thread(episode, profile->dict, account->thread))
			return true;
	return false;
}
