#include "grafana/stack_filter.h"

#include <string.h>

// A bit for each.
#define MAX_CONDITIONS 32

Path path_new(void)
{
	return (Path){ array_new(uint32_t), g_ptr_array_new(), g_string_chunk_new(4096) };
}

void path_clear(Path *path)
{
	g_array_unref(path->frames);
	g_ptr_array_unref(path->names);
	g_string_chunk_free(path->text);
}

static void path_add(Path *path, const char *name, bool in_kernel)
{
	g_autofree char *marked = in_kernel ? g_strconcat(name, "_[k]", NULL) : NULL;

	if (marked)
		name = g_string_chunk_insert_const(path->text, marked);
	g_ptr_array_add(path->names, (char *)(*name ? name : "[unnamed]"));
}

void path_read(Path *path, const Dict *dict, const Sample *sample)
{
	g_ptr_array_set_size(path->names, 0);
	path_add(path, dict_label(dict, sample->thread, LABEL_COMM), false);
	dict_stack_frames(dict, sample->stack, path->frames);
	array_each(const uint32_t, index, path->frames) {
		const Frame *frame = dict_frame(dict, *index);
		path_add(path, dict_string(dict, frame->function), frame->flags & FRAME_KERNEL);
	}
}

uint64_t path_key(const Dict *dict, const Sample *sample)
{
	return (uint64_t)dict_thread(dict, sample->thread)->labels[LABEL_COMM] << 32 |
	       sample->stack;
}

typedef struct {
	const char *name;
	GRegex *regex; // NULL to compare
} Condition;

struct StackFilter {
	Querier__V1__CallSite *const *prefix;
	size_t prefix_length;
	Condition conditions[MAX_CONDITIONS];
	size_t condition_count;
	uint32_t wanted; // the conditions that some frame must meet; no frame may meet the others
	Path path;

	const Dict *dict;
	GHashTable *verdicts; // ID(path_key) to ID(whether it is taken)
	GHashTable *met;      // a name, by its address, to ID(the conditions that it meets)
};

static bool add_conditions(StackFilter *filter, char **names, size_t count, bool is_regex,
			   bool wanted, GError **err)
{
	for (size_t i = 0; i < count; i++) {
		if (filter->condition_count == MAX_CONDITIONS)
			return fail(err, ERROR_USAGE, "more than %d names; join some as a regex",
				    MAX_CONDITIONS);
		Condition condition = { names[i] };
		if (strlen(names[i]) > MAX_STRING_BYTES || !g_utf8_validate(names[i], -1, NULL))
			return fail(err, ERROR_USAGE,
				    "a name must be UTF-8 text of at most %d bytes",
				    MAX_STRING_BYTES);
		if (is_regex && !(condition.regex = selector_regex(names[i], false, err)))
			return false;
		filter->wanted |= (uint32_t)wanted << filter->condition_count;
		filter->conditions[filter->condition_count++] = condition;
	}
	return true;
}

static bool add_frame_filter(StackFilter *filter, const Querier__V1__FrameFilter *frames,
			     GError **err)
{
	return add_conditions(filter, frames->include_function_names,
			      frames->n_include_function_names, false, true, err) &&
	       add_conditions(filter, frames->exclude_function_names,
			      frames->n_exclude_function_names, false, false, err) &&
	       add_conditions(filter, frames->include_function_name_regexes,
			      frames->n_include_function_name_regexes, true, true, err) &&
	       add_conditions(filter, frames->exclude_function_name_regexes,
			      frames->n_exclude_function_name_regexes, true, false, err);
}

StackFilter *stack_filter_new(const Querier__V1__StackSelector *selector, GError **err)
{
	if (selector && selector->go_pgo)
		return fail_null(
			err, ERROR_UNIMPLEMENTED,
			"go_pgo: dwell does not trim stacks for Go's compiler; leave it out to get them whole");
	StackFilter *filter = g_new0(StackFilter, 1);

	filter->path = path_new();
	filter->verdicts = idmap_new(NULL);
	filter->met = idmap_new(NULL);
	if (!selector)
		return filter;
	filter->prefix = selector->call_site;
	filter->prefix_length = selector->n_call_site;
	if (!selector->frame_filter || add_frame_filter(filter, selector->frame_filter, err))
		return filter;
	g_prefix_error(err, "frame filter: ");
	stack_filter_free(filter);
	return NULL;
}

void stack_filter_free(StackFilter *filter)
{
	for (size_t i = 0; i < filter->condition_count; i++)
		g_clear_pointer(&filter->conditions[i].regex, g_regex_unref);
	path_clear(&filter->path);
	g_hash_table_unref(filter->verdicts);
	g_hash_table_unref(filter->met);
	g_free(filter);
}

void stack_filter_use(StackFilter *filter, const Dict *dict)
{
	filter->dict = dict;
	g_hash_table_remove_all(filter->verdicts);
	g_hash_table_remove_all(filter->met);
}

static bool find_met(StackFilter *filter, const char *name, uint32_t *met, GError **err)
{
	void *known;

	if (g_hash_table_lookup_extended(filter->met, name, NULL, &known))
		return *met = GPOINTER_TO_UINT(known), true;
	*met = 0;
	for (size_t i = 0; i < filter->condition_count; i++) {
		const Condition *condition = &filter->conditions[i];
		g_autoptr(GError) cause = NULL;
		if (condition->regex ?
			    g_regex_match_full(condition->regex, name, -1, 0, 0, NULL, &cause) :
			    !strcmp(name, condition->name))
			*met |= 1U << i;
		if (cause)
			return fail(err, ERROR_USAGE,
				    "frame filter: %.64s takes too many steps; simplify it",
				    condition->name);
	}
	g_hash_table_insert(filter->met, (char *)name, ID(*met));
	return true;
}

static bool takes_path(StackFilter *filter, const GPtrArray *names, GError **err)
{
	uint32_t all = 0, met;

	for (size_t i = 0; i < filter->prefix_length; i++)
		if (i == names->len || strcmp(names->pdata[i], filter->prefix[i]->name) != 0)
			return false;
	for (guint i = 0; filter->condition_count && i < names->len; i++) {
		if (!find_met(filter, names->pdata[i], &met, err))
			return false;
		all |= met;
	}
	return all == filter->wanted;
}

bool stack_filter_takes(StackFilter *filter, const Sample *sample, GError **err)
{
	if (!filter->prefix_length && !filter->condition_count)
		return true;
	void *key = ID(path_key(filter->dict, sample)), *verdict;

	if (!g_hash_table_lookup_extended(filter->verdicts, key, NULL, &verdict)) {
		path_read(&filter->path, filter->dict, sample);
		verdict = ID(takes_path(filter, filter->path.names, err));
		g_hash_table_insert(filter->verdicts, key, verdict);
	}
	return verdict;
}
