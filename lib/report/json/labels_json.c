#include "report/json/builders.h"

static uint32_t value_of(const Thread *thread, int label)
{
	return label == LABEL_PID ? thread->pid :
	       label == LABEL_TID ? thread->tid :
				    thread->labels[label];
}

// Costliest first. Stores in omitted how many values the limit left out.
static json_t *values_json(const Dict *dict, const uint64_t *costs, int label, size_t limit,
			   size_t *omitted)
{
	g_autoptr(GHashTable) weights = idmap_new(NULL);
	json_t *values = json_array();

	for (uint32_t i = 1; i < dict->threads.count; i++)
		if (value_of(dict_thread(dict, i), label))
			idmap_add(weights, value_of(dict_thread(dict, i), label), costs[i]);
	g_autoptr(GList) order = label < LABEL_STRINGS ? dict_strings_by_cost(dict, weights) :
							 idmap_by_value(weights);
	for (GList *at = order; at && json_array_size(values) < limit; at = at->next) {
		uint32_t value = GPOINTER_TO_UINT(at->data);
		json_array_append_new(values, label < LABEL_STRINGS ? json_text(dict, value) :
								      json_sprintf("%u", value));
	}
	*omitted += g_hash_table_size(weights) - json_array_size(values);
	return values;
}

void labels_build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autofree uint64_t *costs = g_new0(uint64_t, profile->dict->threads.count);
	json_t *labels = json_object();
	size_t omitted = 0;

	array_each(const Sample, sample, profile->samples)
		if (metric_counts(query->metric, sample) &&
		    (query->idle || !(sample->flags & SAMPLE_IDLE)))
			costs[sample->thread] += sample->weight;
	for (int label = 0; label < LABEL_COUNT; label++)
		json_object_set_new(labels, label_names[label],
				    values_json(profile->dict, costs, label, limit, &omitted));
	json_object_set_new(report, "labels", labels);
	json_object_set_new(report, "omitted", json_count(omitted));
}
