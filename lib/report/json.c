#include "report/parts.h"

json_t *json_count(uint64_t number)
{
	return json_integer((json_int_t)MIN(number, INT64_MAX));
}

json_t *json_id(uint64_t id)
{
	return id ? json_count(id) : json_null();
}

json_t *json_instant(int64_t unix_ns)
{
	return json_string(text_instant(unix_ns).s);
}

json_t *json_text(const Dict *dict, uint32_t string)
{
	return string ? json_string(dict_string(dict, string)) : json_null();
}

json_t *json_span(Span span)
{
	return json_pack("{so so}", "start", json_instant(span.start_ns), "end",
			 json_instant(span.end_ns));
}

json_t *json_losses(const uint64_t lost[LOSS_COUNT])
{
	json_t *json = json_object();

	for (int cause = 0; cause < LOSS_COUNT; cause++)
		json_object_set_new(json, loss_causes[cause].name, json_count(lost[cause]));
	return json;
}

json_t *json_frame(const Dict *dict, uint32_t index)
{
	const Frame *frame = dict_frame(dict, index);
	json_t *json = json_pack("{ss so so so}", "function", dict_string(dict, frame->function),
				 "module", json_text(dict, dict_module(dict, frame->module)->path),
				 "file", json_text(dict, frame->file), "line",
				 frame->line ? json_count(frame->line) : json_null());

	if (frame->flags & FRAME_KERNEL)
		json_object_set_new(json, "kernel", json_true());
	if (frame->flags & FRAME_MANAGED)
		json_object_set_new(json, "managed", json_true());
	if (frame->flags & FRAME_INLINED)
		json_object_set_new(json, "inlined", json_true());
	return json;
}

json_t *json_stack(const Dict *dict, uint32_t stack)
{
	g_autoptr(GArray) frames = array_new(uint32_t);
	json_t *json = json_array();

	dict_stack_frames(dict, stack, frames);
	array_each(const uint32_t, frame, frames)
		json_array_append_new(json, json_frame(dict, *frame));
	return json;
}

void json_set_states(json_t *object, const uint64_t ns[STATE_COUNT])
{
	json_object_set_new(object, "cpu_ns", json_count(ns[STATE_RUNNING]));
	json_object_set_new(object, "runnable_ns", json_count(ns[STATE_RUNNABLE]));
	json_object_set_new(object, "blocked_ns", json_count(ns[STATE_BLOCKED]));
}

json_t *json_estimates(const uint64_t ns[ESTIMATES])
{
	return json_pack("{so so}", "conservative", json_count(ns[CONSERVATIVE]), "aggressive",
			 json_count(ns[AGGRESSIVE]));
}

// A bottom-up tree has no distributions, nor has a process.
static json_t *percentile_json(const Tree *tree, const Node *node, double share)
{
	if (!tree->spreads || !node->runs)
		return json_null();
	return json_estimates((uint64_t[]){ node_percentile(tree, node, CONSERVATIVE, share),
					    node_percentile(tree, node, AGGRESSIVE, share) });
}

void json_set_node(json_t *object, const Tree *tree, const Node *node)
{
	static const char *const keys[] = { "runs", "cut_runs", "total_ns", "own_ns",
					    "longest_ns" };

	json_set_states(object, node->state_ns);
	json_object_set_new(object, "runs", json_count(node->runs));
	json_object_set_new(object, "cut_runs", json_count(node->cut_runs));
	json_object_set_new(object, "total_ns", json_estimates(node->latency_ns));
	json_object_set_new(object, "own_ns", json_estimates(node->own_latency_ns));
	json_object_set_new(object, "longest_ns", json_estimates(node->longest_ns));
	json_object_set_new(object, "p50_ns", percentile_json(tree, node, 0.5));
	json_object_set_new(object, "p90_ns", percentile_json(tree, node, 0.9));
	json_object_set_new(object, "p99_ns", percentile_json(tree, node, 0.99));
	// A rollup keeps no runs for minor functions.
	for (size_t i = 0; !node->runs && node->depth > 1 && i < G_N_ELEMENTS(keys); i++)
		json_object_set_new(object, keys[i], json_null());
}

// Bounded, so that adding a few cannot overflow whatever a remote host sent.
int64_t field_number(const json_t *object, const char *key)
{
	return CLAMP(json_integer_value(json_object_get(object, key)), 0, INT64_MAX / 8);
}

double field_real(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

const char *field_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

bool field_is_set(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return value && !json_is_null(value) && !json_is_false(value);
}
