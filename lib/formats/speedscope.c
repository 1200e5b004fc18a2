// One profile of everything, by process, and then one for each thread in the order of time.
#include "formats/format.h"

#include "analysis/tree.h"
#include "base/text.h"
#include "formats/json_text.h"

#include <inttypes.h>
#include <string.h>

// speedscope builds all of a file's profiles when it opens it.
#define MAX_THREADS 200
#define MAX_EVENT_BYTES (64u << 20)

typedef struct {
	const Tree *tree;
	const char *unit;
	GString *out;
	uint32_t *frames; // speedscope's, for each node
} Writer;

typedef struct {
	uint64_t thread_id, thread_cost;
	int64_t time_ns;
	uint32_t sample;
} Event;

static void write_frame(Writer *writer, uint32_t index)
{
	const Node *node = tree_node(writer->tree, index);
	const Dict *dict = writer->tree->profile->dict;
	const Frame *frame = dict_frame(dict, node->own_frame ?: node->frame);

	g_string_append(json_next_item(writer->out), "\n{\"name\":");
	json_append_string(writer->out, node_name(writer->tree, index));
	if (frame->file)
		json_append_string(g_string_append(writer->out, ",\"file\":"),
				   dict_string(dict, frame->file));
	if (frame->line)
		g_string_append_printf(writer->out, ",\"line\":%u", frame->line);
	g_string_append_c(writer->out, '}');
}

// One for each function, since speedscope would not merge its lines. It gets the costliest.
static void write_frames(Writer *writer)
{
	const Tree *tree = writer->tree;
	g_autoptr(GArray) best = array_new(uint32_t);
	Intern keys;

	intern_init(&keys, 2 * sizeof(uint64_t));
	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		if (!node->cost)
			continue;
		writer->frames[i] = node_function(tree, i, &keys) - 1;
		uint32_t *holder = array_slot(best, uint32_t, writer->frames[i]);
		if (!*holder || node->cost > tree_node(tree, *holder)->cost)
			*holder = i;
	}
	intern_clear(&keys);
	array_each(const uint32_t, index, best)
		write_frame(writer, *index);
}

static void begin_profile(Writer *writer, const char *type, const char *name, uint64_t total)
{
	g_string_append_printf(json_next_item(writer->out),
			       "\n{\"type\":\"%s\",\"unit\":\"%s\",\"startValue\":0,"
			       "\"endValue\":%" PRIu64 ",\"name\":",
			       type, writer->unit, total);
	json_append_string(writer->out, name);
}

static void write_everything(Writer *writer)
{
	const Tree *tree = writer->tree;
	g_autoptr(GArray) path = array_new(uint32_t);
	g_autoptr(GString) weights = g_string_new("[");

	begin_profile(writer, "sampled", "everything", tree_node(tree, 0)->cost);
	g_string_append(writer->out, ",\"samples\":[");
	for (uint32_t at = tree_next(tree, 0); at; at = tree_next(tree, at)) {
		const Node *node = tree_node(tree, at);
		*array_slot(path, uint32_t, node->depth - 1) = writer->frames[at];
		if (!node->own_cost)
			continue;
		g_string_append(json_next_item(writer->out), "\n[");
		for (uint32_t i = 0; i < node->depth; i++)
			g_string_append_printf(json_next_item(writer->out), "%u",
					       g_array_index(path, uint32_t, i));
		g_string_append_c(writer->out, ']');
		g_string_append_printf(json_next_item(weights), "%" PRIu64, node->own_cost);
	}
	g_string_append_printf(writer->out, "],\"weights\":%s]}", weights->str);
}

static void write_event(Writer *writer, char type, uint32_t node, uint64_t at)
{
	g_string_append_printf(json_next_item(writer->out),
			       "{\"type\":\"%c\",\"frame\":%u,\"at\":%" PRIu64 "}", type,
			       writer->frames[node], at);
}

// Closes frames up to the nodes' common caller, and opens those below it.
static void write_move(Writer *writer, uint32_t from, uint32_t to, uint64_t at)
{
	g_autoptr(GArray) opened = array_new(uint32_t);

	while (from != to) {
		if (from > to) {
			write_event(writer, 'C', from, at);
			from = tree_node(writer->tree, from)->parent;
		} else {
			g_array_append_val(opened, to);
			to = tree_node(writer->tree, to)->parent;
		}
	}
	for (guint i = opened->len; i-- > 0;)
		write_event(writer, 'O', g_array_index(opened, uint32_t, i), at);
}

// Its axis is the metric, summed in the order of time. Gives up once the file reaches most_bytes.
static bool write_thread(Writer *writer, const Event *first, const Event *end, size_t most_bytes)
{
	const Profile *profile = writer->tree->profile;
	uint32_t thread = g_array_index(profile->samples, Sample, end[-1].sample).thread, node = 0;
	g_autofree char *name = g_strdup_printf("%s (%u)",
						dict_label(profile->dict, thread, LABEL_THREAD),
						dict_thread(profile->dict, thread)->tid);
	size_t start = writer->out->len;
	uint64_t at = 0;

	begin_profile(writer, "evented", name, first->thread_cost);
	g_string_append(writer->out, ",\"events\":[");
	for (const Event *event = first; event < end; event++) {
		if (writer->out->len > most_bytes)
			return g_string_truncate(writer->out, start), false;
		write_move(writer, node, writer->tree->sample_nodes[event->sample], at);
		node = writer->tree->sample_nodes[event->sample];
		at += writer->tree->sample_costs[event->sample];
	}
	write_move(writer, node, 0, at);
	g_string_append(writer->out, "]}");
	return true;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const Event *a = left, *b = right;
	return COMPARE(b->thread_cost, a->thread_cost)	   ?:
		       COMPARE(a->thread_id, b->thread_id) ?:
							     COMPARE(a->time_ns, b->time_ns);
}

// The costliest thread first.
static GArray *sorted_events(const Tree *tree)
{
	g_autoptr(GHashTable) costs = idmap_new(NULL);
	GArray *events = array_new(Event);

	for (guint i = 0; i < tree->profile->samples->len; i++) {
		const Sample *sample = &g_array_index(tree->profile->samples, Sample, i);
		Event event = { dict_thread(tree->profile->dict, sample->thread)->id, 0,
				sample->time_ns, i };
		if (!event.thread_id || !tree->sample_costs[i])
			continue;
		idmap_add(costs, event.thread_id, tree->sample_costs[i]);
		g_array_append_val(events, event);
	}
	array_each(Event, event, events)
		event->thread_cost = idmap_get(costs, event->thread_id);
	g_array_sort(events, by_thread_and_time);
	return events;
}

static void write_threads(Writer *writer, Profile *profile)
{
	g_autoptr(GArray) events = sorted_events(writer->tree);
	const Event *all = (const Event *)events->data;
	size_t most_bytes = writer->out->len + MAX_EVENT_BYTES, written = 0, omitted = 0;

	for (guint first = 0, end = 0; first < events->len; first = end) {
		while (end < events->len && all[end].thread_id == all[first].thread_id)
			end++;
		if (!omitted && written < MAX_THREADS &&
		    write_thread(writer, all + first, all + end, most_bytes))
			written++;
		else
			omitted++;
	}
	if (omitted)
		profile_note(
			profile,
			"%s threads are only in the profile of everything; select fewer, or a shorter window, to see them alone.",
			text_count(omitted).s);
}

static GBytes *speedscope_write(Profile *profile, const Query *query)
{
	Metric metric = query->metric;
	g_autoptr(Tree) tree = tree_new(profile, metric, true);
	g_autofree uint32_t *frames = g_new0(uint32_t, tree->nodes->len);
	MetricInfo info = profile_metric(profile, metric);
	bool knows_unit = !strcmp(info.unit, UNIT_NANOSECONDS) || !strcmp(info.unit, UNIT_BYTES);
	Writer writer = { tree, knows_unit ? info.unit : "none", g_string_new(NULL), frames };

	g_string_append(writer.out,
			"{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			"\"exporter\":\"dwell\",\"activeProfileIndex\":0,\"name\":");
	json_append_string(writer.out, info.name);
	g_string_append(writer.out, ",\"shared\":{\"frames\":[");
	write_frames(&writer);
	g_string_append(writer.out, "]},\"profiles\":[");
	write_everything(&writer);
	write_threads(&writer, profile);
	return g_string_free_to_bytes(g_string_append(writer.out, "]}\n"));
}

const Format speedscope_format = {
	.name = "speedscope",
	.title = "speedscope",
	.media_type = "application/json",
	.extension = ".speedscope.json",
	.write = speedscope_write,
};
