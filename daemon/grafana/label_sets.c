#include "grafana/label_sets.h"

#include <stdlib.h>
#include <string.h>

// As Intern wants it: a multiple of 8 bytes, and never all zeroes.
typedef struct {
	uint32_t is_set;
	uint32_t values[ALL_LABELS | 1]; // in the order of LabelSets.labels
} Set;

struct LabelSets {
	int labels[ALL_LABELS]; // ordered by name
	size_t label_count;
	Dict *strings;
	Intern sets;
};

static int by_name(const void *a, const void *b)
{
	return strcmp(label_name(*(const int *)a), label_name(*(const int *)b));
}

LabelSets *label_sets_new(LabelMask labels)
{
	LabelSets *sets = g_new0(LabelSets, 1);

	for (int label = 0; label < ALL_LABELS; label++)
		if (labels & 1U << label)
			sets->labels[sets->label_count++] = label;
	qsort(sets->labels, sets->label_count, sizeof(int), by_name);
	sets->strings = dict_new();
	intern_init(&sets->sets, sizeof(Set));
	return sets;
}

void label_sets_free(LabelSets *sets)
{
	dict_unref(sets->strings);
	intern_clear(&sets->sets);
	g_free(sets);
}

GArray *label_sets_add(LabelSets *sets, const SelectedPart *piece, GError **err)
{
	g_autoptr(GArray) numbers = array_new(uint32_t);
	Short room;

	array_each(const Labeling, labeling, piece->labelings) {
		Set set = { .is_set = true };
		for (size_t i = 0; i < sets->label_count; i++)
			set.values[i] = dict_add_string(
				sets->strings, labeling_value(labeling, piece->profile->dict,
							      sets->labels[i], &room));
		uint32_t number = intern_add(&sets->sets, &set);
		if (number > MAX_LABEL_SETS)
			return fail_null(
				err, ERROR_TOO_LARGE,
				"these labels have more than %s combinations of values; use fewer labels, a narrower selector or a shorter time range",
				text_count(MAX_LABEL_SETS).s);
		g_array_append_val(numbers, number);
	}
	return g_steal_pointer(&numbers);
}

static const char *value_of(const LabelSets *sets, uint32_t set, size_t position)
{
	return dict_string(sets->strings,
			   ((const Set *)intern_get(&sets->sets, set))->values[position]);
}

static int by_values(const void *a, const void *b, void *context)
{
	const LabelSets *sets = context;
	int order = 0;

	for (size_t i = 0; i < sets->label_count && !order; i++)
		order = strcmp(value_of(sets, *(const uint32_t *)a, i),
			       value_of(sets, *(const uint32_t *)b, i));
	return order;
}

GArray *label_sets_sorted(const LabelSets *sets)
{
	GArray *numbers = array_new(uint32_t);

	for (uint32_t number = 1; number < sets->sets.count; number++)
		g_array_append_val(numbers, number);
	g_array_sort_with_data(numbers, by_values, (void *)sets);
	return numbers;
}

Querier__V1__LabelPair **label_sets_pairs(const LabelSets *sets, uint32_t set, GrafanaCall *call,
					  size_t *count)
{
	Querier__V1__LabelPair **pairs = call_messages(call, &querier__v1__label_pair__descriptor,
						       sets->label_count);
	*count = 0;
	for (size_t i = 0; i < sets->label_count; i++) {
		if (!*value_of(sets, set, i))
			continue;
		pairs[*count]->name = call_text(call, label_name(sets->labels[i]));
		pairs[(*count)++]->value = call_text(call, value_of(sets, set, i));
	}
	return pairs;
}
