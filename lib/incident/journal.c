#include "incident/journal.h"

#define HEAD "watched"

static const char *const name_keys[EPISODE_NAMES] = { "service", "host", "namespace", "workload" };

static Span get_span(GKeyFile *file, const char *group, const char *start, const char *end)
{
	return (Span){ g_key_file_get_int64(file, group, start, NULL),
		       g_key_file_get_int64(file, group, end, NULL) };
}

static bool is_sane(Span span)
{
	return span.start_ns > 0 && span.start_ns <= span.end_ns && span.end_ns < INT64_MAX / 2;
}

// One that is incomplete is left out.
static void read_episode(GKeyFile *file, const char *group, GArray *episodes)
{
	Episode episode = {
		.owner = g_key_file_get_uint64(file, group, "owner", NULL),
		.span = get_span(file, group, "start_ns", "end_ns"),
		.baseline = get_span(file, group, "baseline_start_ns", "baseline_end_ns"),
		.cost_ns = g_key_file_get_uint64(file, group, "cost_ns", NULL),
		.is_load = g_key_file_get_boolean(file, group, "load", NULL),
		.is_after_new_build = g_key_file_get_boolean(file, group, "new_build", NULL),
	};

	for (int i = 0; i < EPISODE_NAMES; i++)
		episode.names[i] = g_key_file_get_string(file, group, name_keys[i], NULL);
	if (episode.service && episode.host && is_sane(episode.span) && is_sane(episode.baseline))
		episodes_add(episodes, &episode, 0);
	episode_clear(&episode);
}

bool journal_read(const char *path, GArray *episodes, int64_t *since_ns, GError **err)
{
	g_autoptr(GKeyFile) file = g_key_file_new();

	if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, err))
		return false;
	g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
	for (char **group = groups; *group; group++)
		read_episode(file, *group, episodes);
	*since_ns = g_key_file_get_int64(file, HEAD, "since_ns", NULL) ?: *since_ns;
	return true;
}

GKeyFile *journal_format(const GArray *episodes, int64_t since_ns)
{
	GKeyFile *file = g_key_file_new();

	g_key_file_set_int64(file, HEAD, "since_ns", since_ns);
	for (guint i = 0; i < episodes->len; i++) {
		const Episode *episode = &g_array_index(episodes, Episode, i);
		g_autofree char *group = g_strdup_printf("episode %u", i + 1);
		for (int name = 0; name < EPISODE_NAMES; name++)
			g_key_file_set_string(file, group, name_keys[name], episode->names[name]);
		g_key_file_set_uint64(file, group, "owner", episode->owner);
		g_key_file_set_int64(file, group, "start_ns", episode->span.start_ns);
		g_key_file_set_int64(file, group, "end_ns", episode->span.end_ns);
		g_key_file_set_int64(file, group, "baseline_start_ns", episode->baseline.start_ns);
		g_key_file_set_int64(file, group, "baseline_end_ns", episode->baseline.end_ns);
		g_key_file_set_uint64(file, group, "cost_ns", episode->cost_ns);
		g_key_file_set_boolean(file, group, "load", episode->is_load);
		g_key_file_set_boolean(file, group, "new_build", episode->is_after_new_build);
	}
	return file;
}
