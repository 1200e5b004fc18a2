#include "report/json/values.h"

#include "classify/namesakes.h"
#include "model/scale.h"
#include "report/json/import_gaps.h"

#include <string.h>

#define LONG_COUNT 1000000 // would not fit a column

static const char *const state_keys[STATE_COUNT] = { "cpu_ns", "runnable_ns", "blocked_ns" };

json_t *json_count(uint64_t number)
{
	return json_integer((json_int_t)MIN(number, INT64_MAX));
}

json_t *json_count_if(bool is_known, uint64_t number)
{
	return is_known ? json_count(number) : json_null();
}

json_t *json_id(uint64_t id)
{
	return json_count_if(id, id);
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
	g_autofree char *defined_in = frame_defined_in(dict, index);
	json_t *json = json_pack("{ss so so so}", "function", dict_string(dict, frame->function),
				 "module", json_text(dict, dict_module(dict, frame->module)->path),
				 "file", json_text(dict, frame->file), "line",
				 json_id(frame->line));

	if (defined_in)
		json_object_set_new(json, "defined_in", json_string(defined_in));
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

json_t *json_last_index(const Dict *dict, uint32_t stack)
{
	size_t index = 0;

	while ((stack = dict_stack(dict, stack)->parent))
		index++;
	return json_count(index);
}

void json_set_states(json_t *object, const uint64_t ns[STATE_COUNT])
{
	for (int state = 0; state < STATE_COUNT; state++)
		json_object_set_new(object, state_keys[state], json_count(ns[state]));
}

json_t *json_estimates(const uint64_t ns[ESTIMATES])
{
	return json_pack("{so so}", "conservative", json_count(ns[CONSERVATIVE]), "aggressive",
			 json_count(ns[AGGRESSIVE]));
}

void json_set_rows(json_t *report, const char *key, json_t *list, size_t count)
{
	size_t omitted = count - json_array_size(list);

	json_object_set_new(report, key, list);
	json_object_set_new(report, "omitted", json_count(omitted));
}

json_t *window_json(const Profile *profile)
{
	json_t *window = json_span(profile->window), *gaps = json_array();
	uint64_t resolution_ns = MAX((uint64_t)profile->resolution_ns, profile->period_ns);

	array_each(const Span, gap, profile->gaps)
		json_array_append_new(gaps, json_span(*gap));
	json_object_set_new(window, "gaps", gaps);
	json_object_set_new(window, "resolution", json_id(resolution_ns));
	json_object_set_new(window, "captured_ns",
			    json_count(span_length(profile->window) - spans_length(profile->gaps)));
	import_gaps_mark_window(window, profile);
	return window;
}

json_t *metrics_json(const Profile *profile)
{
	g_autoptr(GArray) offered = profile_metrics(profile);
	json_t *json = json_array();

	array_each(const MetricInfo, info, offered)
		json_array_append_new(
			json, json_pack("{ss ss ss? so sb}", "name", info->name, "unit", info->unit,
					"event", *info->event ? info->event : NULL, "period",
					json_id(info->period), "default", info->is_default));
	return json;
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

void field_states(const json_t *object, uint64_t ns[STATE_COUNT])
{
	for (int state = 0; state < STATE_COUNT; state++)
		ns[state] = field_number(object, state_keys[state]);
}

Short cost_text(const json_t *report, int64_t cost)
{
	const char *unit = field_text(report, "unit");

	if (!*unit || !strcmp(unit, UNIT_NANOSECONDS))
		return text_duration(cost);
	if (scale_exponent(unit))
		return scale_short_text(cost, scale_exponent(unit));
	return !strcmp(unit, UNIT_BYTES) ? text_scaled(cost, "B") :
	       cost < LONG_COUNT	 ? text_count(cost) :
					   text_scaled(cost, "");
}

Short share_text(const json_t *report, int64_t cost)
{
	return text_percent(
		(double)cost /
		(double)MAX(field_number(report, "total") + field_number(report, "task_total"), 1));
}
