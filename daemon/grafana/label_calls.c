// LabelNames, LabelValues and Series. The first two fill menus, and so include what only waited for
// work. Drilldown draws a panel for each answer of the third, which therefore does not.
#include "grafana/label_sets.h"

#include <stdlib.h>
#include <string.h>

#define MAX_LISTED_PAIRS 500000

#define MATCHERS_OF(request, idle)                                                         \
	(&(Selection){ NULL, (request)->matchers, (request)->n_matchers, (request)->start, \
		       (request)->end, .with_idle = (idle) })

static bool find_names(void *context, const SelectedPart *piece, GError **err)
{
	LabelMask *found = context;
	Short room;

	array_each(const Labeling, labeling, piece->labelings)
		for (int label = 0; label < ALL_LABELS; label++)
			if (!(*found & 1U << label) &&
			    *labeling_value(labeling, piece->profile->dict, label, &room))
				*found |= 1U << label;
	return true;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool answer_label_names(GrafanaCall *call, const void *in, void *out, GError **err)
{
	const Querier__V1__LabelNamesRequest *request = in;
	Querier__V1__Names *reply = out;
	LabelMask found = 0;

	if (!selection_each(call, MATCHERS_OF(request, true), find_names, &found, err))
		return false;
	reply->names = call_alloc(call, ALL_LABELS, sizeof(char *));
	for (int label = 0; label < ALL_LABELS; label++)
		if (found & 1U << label)
			reply->names[reply->n_names++] = call_text(call, label_name(label));
	qsort(reply->names, reply->n_names, sizeof(char *), by_text);
	return true;
}

static bool find_sets(void *sets, const SelectedPart *piece, GError **err)
{
	g_autoptr(GArray) numbers = label_sets_add(sets, piece, err);
	return numbers;
}

static bool list_sets(GrafanaCall *call, const Selection *selection, LabelMask labels,
		      Querier__V1__LabelSetsResponse *reply, GError **err)
{
	g_autoptr(LabelSets) sets = label_sets_new(labels);
	if (!selection_each(call, selection, find_sets, sets, err))
		return false;
	g_autoptr(GArray) order = label_sets_sorted(sets);
	if (order->len * __builtin_popcount(labels) > MAX_LISTED_PAIRS)
		return fail(
			err, ERROR_TOO_LARGE,
			"the answer would list more than %s labels; name fewer in label_names, or narrow the selector",
			text_count(MAX_LISTED_PAIRS).s);

	reply->labels_set = call_messages(call, &querier__v1__label_set__descriptor, order->len);
	array_each(const uint32_t, number, order) {
		Querier__V1__LabelSet *set = reply->labels_set[reply->n_labels_set];
		set->labels = label_sets_pairs(sets, *number, call, &set->n_labels);
		reply->n_labels_set += set->n_labels > 0;
	}
	return true;
}

bool answer_label_values(GrafanaCall *call, const void *in, void *out, GError **err)
{
	const Querier__V1__LabelValuesRequest *request = in;
	Querier__V1__LabelSetsResponse sets = QUERIER__V1__LABEL_SETS_RESPONSE__INIT;
	Querier__V1__Names *reply = out;

	if (!*request->name)
		return fail(err, ERROR_USAGE, "name is missing; LabelNames lists the labels");
	if (!list_sets(call, MATCHERS_OF(request, true), label_mask(&request->name, 1), &sets, err))
		return false;
	reply->names = call_alloc(call, sets.n_labels_set, sizeof(char *));
	for (; reply->n_names < sets.n_labels_set; reply->n_names++)
		reply->names[reply->n_names] = sets.labels_set[reply->n_names]->labels[0]->value;
	return true;
}

bool answer_label_sets(GrafanaCall *call, const void *in, void *out, GError **err)
{
	const Querier__V1__LabelSetsRequest *request = in;
	LabelMask labels = request->n_label_names ?
				   label_mask(request->label_names, request->n_label_names) :
				   EVERY_LABEL;

	return list_sets(call, MATCHERS_OF(request, labels & 1U << LABEL_IDLE), labels, out, err);
}
