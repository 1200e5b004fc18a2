#include "incident/episode.h"

#include "model/query.h"

static void clear_episode(void *item)
{
	Episode *episode = item;

	g_free(episode->service);
	g_free(episode->host);
}

GArray *episodes_new(void)
{
	GArray *episodes = array_new(Episode);

	g_array_set_clear_func(episodes, clear_episode);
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

	copy.service = g_strdup(episode->service);
	copy.host = g_strdup(episode->host);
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
	return dict_thread(dict, thread)->owner == episode->owner &&
	       g_str_equal(dict_label(dict, thread, LABEL_SERVICE_NAME), episode->service) &&
	       g_str_equal(dict_label(dict, thread, LABEL_HOST), episode->host);
}

bool episode_is_in(const Episode *episode, const Profile *profile)
{
	array_each(const Account, account, profile->accounts)
		if (episode_has_thread(episode, profile->dict, account->thread))
			return true;
	return false;
}
