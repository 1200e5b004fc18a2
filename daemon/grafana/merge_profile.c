// The answers that need whole frames, and not only names: pprof and dot.
#include "base/protobuf.h"
#include "formats/flamegraph.h"
#include "formats/writers.h"
#include "grafana/graphs.h"
#include "grafana/selection.h"
#include "grafana/stack_filter.h"

// Of frames in distinct stacks, which unlike a flame graph's nodes differ by their lines.
#define MAX_STACK_NODES 1000000

typedef struct {
	uint32_t thread, stack, syscall;
	uint16_t kind, is_idle;
} Key;

typedef struct {
	Profile *profile; // a sample for each key, with the sum of their weights
	Intern keys;
} Merge;

// A sample for each thread would multiply the size, for labels that Drilldown does not read.
static uint32_t program_of(Merge *merge, DictMap *map, const Thread *thread)
{
	Thread program = { .labels = {
				   [LABEL_COMM] = dictmap_string(map, thread->labels[LABEL_COMM]),
				   [LABEL_EXE] = dictmap_string(map, thread->labels[LABEL_EXE]),
			   } };
	return intern_add(&merge->profile->dict->threads, &program);
}

static bool merge_piece(void *context, const SelectedPart *piece, GError **err)
{
	Merge *merge = context;
	Profile *merged = merge->profile;
	g_autoptr(DictMap) map = dictmap_new(piece->profile->dict, merged->dict, 0);

	merged->period_ns = MAX(merged->period_ns, piece->profile->period_ns);
	array_each(const SelectedSample, match, piece->matches) {
		const Sample *from = match->sample;
		Sample sample = {
			.weight = from->weight,
			.thread = program_of(merge, map,
					     dict_thread(piece->profile->dict, from->thread)),
			.stack = dictmap_stack(map, from->stack),
			.syscall = dictmap_string(map, from->syscall),
			.kind = from->kind,
			.flags = from->flags & SAMPLE_IDLE,
		};
		Key key = { sample.thread, sample.stack, sample.syscall, sample.kind + 1U,
			    !!sample.flags };
		uint32_t index = intern_add(&merge->keys, &key) - 1;
		sample.weight += array_slot(merged->samples, Sample, index)->weight;
		g_array_index(merged->samples, Sample, index) = sample;
		if (MAX(merged->dict->stacks.count, merged->samples->len) > MAX_STACK_NODES)
			return fail(
				err, ERROR_TOO_LARGE,
				"the profile has more than %s distinct call paths; narrow the selector or shorten the time range",
				text_count(MAX_STACK_NODES).s);
	}
	return true;
}

static Flame *make_flame(const Profile *profile)
{
	g_auto(Path) path = path_new();
	Flame *flame = flame_new();

	array_each(const Sample, sample, profile->samples) {
		uint32_t node = FLAME_ROOT;
		path_read(&path, profile->dict, sample);
		for (guint i = 0; i < path.names->len; i++)
			node = flame_child(flame, node, path.names->pdata[i]);
		flame_add(flame, node, FLAME_LEFT, sample->weight);
	}
	return flame;
}

// Ends each stack where it ends in a flame graph of so many nodes.
static void prune(Profile *profile, size_t max_nodes)
{
	g_autoptr(Flame) flame = make_flame(profile);
	g_auto(Path) path = path_new();

	flame_prune(flame, max_nodes);
	array_each(Sample, sample, profile->samples) {
		uint32_t node = FLAME_ROOT;
		guint kept = 0;
		path_read(&path, profile->dict, sample);
		while (kept < path.names->len &&
		       (node = flame_find(flame, node, path.names->pdata[kept])))
			kept++;
		if (kept == path.names->len)
			continue;
		for (guint depth = path.names->len; depth > kept; depth--)
			sample->stack = dict_stack(profile->dict, sample->stack)->parent;
		sample->stack = dict_add_marker(profile->dict, sample->stack, FLAME_OTHER, 0);
	}
}

static Profile *merge_all(GrafanaCall *call, Selection *selection, GError **err)
{
	g_autoptr(Profile) merged = profile_new();
	Merge merge = { merged };

	intern_init(&merge.keys, sizeof(Key));
	bool good = selection_settle(call, selection, &merged->window, err) &&
		    selection_each(call, selection, merge_piece, &merge, err);
	intern_clear(&merge.keys);
	return good ? g_steal_pointer(&merged) : NULL;
}

static GBytes *merge_as_pprof(GrafanaCall *call, Selection *selection, int64_t max_nodes,
			      GError **err)
{
	const ProfileType *type = profile_type_find(selection->type_id, err);
	g_autoptr(Profile) merged = NULL;
	size_t nodes;

	if (!type || !nodes_to_keep(max_nodes, MAX_NODES, &nodes, err) ||
	    !(merged = merge_all(call, selection, err)))
		return NULL;
	prune(merged, nodes);
	g_autoptr(GPtrArray) notes = call_notes(call);
	return pprof_write_plain(merged, type->metric, notes);
}

GBytes *answer_pprof(GrafanaCall *call, const Querier__V1__PprofRequest *request, GError **err)
{
	return refuse_ids(request->n_profile_id_selector + request->n_trace_id_selector, err) ?
		       merge_as_pprof(call, &SELECTION_OF(request), request->max_nodes, err) :
		       NULL;
}

// A packed message of that type whose only field is inner, which it takes.
static GBytes *wrap(const ProtobufCMessageDescriptor *type, const char *field, GBytes *inner)
{
	uint32_t number = protobuf_c_message_descriptor_get_field_by_name(type, field)->id;
	GByteArray *out = g_byte_array_new();

	append_varint(out, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	append_varint(out, g_bytes_get_size(inner));
	g_byte_array_append(out, g_bytes_get_data(inner, NULL), g_bytes_get_size(inner));
	g_bytes_unref(inner);
	return g_byte_array_free_to_bytes(out);
}

GBytes *answer_graph_pprof(GrafanaCall *call, const Querier__V1__GraphRequest *request,
			   GError **err)
{
	if (!check_graph_request(request, err))
		return NULL;
	GBytes *profile = merge_as_pprof(call, &SELECTION_OF(request), request->max_nodes, err);
	if (!profile)
		return NULL;
	return wrap(&querier__v1__graph_response__descriptor, "pprof",
		    wrap(&querier__v1__pprof_response__descriptor, "profile", profile));
}

char *merge_as_dot(GrafanaCall *call, const Querier__V1__GraphRequest *request, GError **err)
{
	const ProfileType *type = profile_type_find(request->profile_typeid, err);
	g_autoptr(Profile) merged = NULL;
	size_t nodes;

	if (!type || !check_graph_request(request, err) ||
	    !nodes_to_keep(request->max_nodes, MAX_NODES, &nodes, err) ||
	    !(merged = merge_all(call, &SELECTION_OF(request), err)))
		return NULL;
	if (!merged->samples->len)
		return call_text(call, "");
	g_autoptr(GBytes) dot = dot_write(merged, type->metric, true, nodes);
	return g_string_chunk_insert_len(call->text, g_bytes_get_data(dot, NULL),
					 (gssize)g_bytes_get_size(dot));
}
