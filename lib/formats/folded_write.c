// PROCESS;outermost;...;leaf VALUE
#include "formats/writers.h"

#include "base/text.h"
#include "model/origin.h"
#include "model/scale.h"

#include <string.h>

// A name must not be able to end a frame or a line.
static void append_name(GString *line, const char *name)
{
	size_t from = line->len;

	text_append_safe(line, *name ? name : "[unnamed]");
	g_strdelimit(line->str + from, ";", ':');
}

// A number after a blank would pass for a first column of values.
static void join_last_number(GString *line)
{
	size_t end = line->len, start;

	while (end && line->str[end - 1] == ' ')
		end--;
	for (start = end; start && strchr(G_CSET_DIGITS ".eE+-", line->str[start - 1]);)
		start--;
	if (start && line->str[start - 1] == ' ' &&
	    strcspn(line->str + start, G_CSET_DIGITS) < end - start)
		line->str[start - 1] = '_';
}

static char *fold(const Dict *dict, uint32_t process, uint32_t stack)
{
	g_autoptr(GArray) frames = array_new(uint32_t);
	GString *line = g_string_new(NULL);

	if (!stack || strcmp(dict_string(dict, process), UNKNOWN_PROCESS) != 0)
		append_name(line, dict_string(dict, process));
	dict_stack_frames(dict, stack, frames);
	array_each(const uint32_t, index, frames) {
		const Frame *frame = dict_frame(dict, *index);
		append_name(g_string_append(line, line->len ? ";" : ""),
			    dict_string(dict, frame->function));
		g_string_append(line, frame->flags & FRAME_KERNEL ? "_[k]" : "");
	}
	join_last_number(line);
	return g_string_free(line, FALSE);
}

static int by_text(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

GBytes *folded_write(const Profile *profile, Metric metric)
{
	g_autoptr(GHashTable) stacks = idmap_new(NULL);
	g_autoptr(GTree) lines = g_tree_new_full(by_text, NULL, g_free, NULL);
	GString *out = g_string_new(NULL);

	array_each(const Sample, sample, profile->samples) {
		if (!metric_counts(metric, sample))
			continue;
		uint64_t process = dict_thread(profile->dict, sample->thread)->labels[LABEL_COMM];
		idmap_add(stacks, process << 32 | sample->stack, sample->weight);
	}

	// Stacks that differ only in their lines fold to the same text.
	GHashTableIter iter;
	void *key, *value;
	g_hash_table_iter_init(&iter, stacks);
	while (g_hash_table_iter_next(&iter, &key, &value)) {
		char *text = fold(profile->dict, GPOINTER_TO_SIZE(key) >> 32,
				  GPOINTER_TO_UINT(key));
		g_tree_insert(
			lines, text,
			ID(GPOINTER_TO_SIZE(value) + GPOINTER_TO_SIZE(g_tree_lookup(lines, text))));
	}
	int exponent = scale_exponent(profile_metric(profile, metric).unit);
	for (GTreeNode *line = g_tree_node_first(lines); line; line = g_tree_node_next(line))
		g_string_append_printf(
			out, "%s %s\n", (char *)g_tree_node_key(line),
			scale_exact_text(GPOINTER_TO_SIZE(g_tree_node_value(line)), exponent).s);
	return g_string_free_to_bytes(out);
}
