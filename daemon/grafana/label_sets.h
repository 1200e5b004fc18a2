// Numbers the distinct combinations of some labels' values, across the pieces of a selection.
#pragma once
#include "grafana/selection.h"

#define MAX_LABEL_SETS 100000

typedef struct LabelSets LabelSets;

LabelSets *label_sets_new(LabelMask labels);
void label_sets_free(LabelSets *sets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LabelSets, label_sets_free)

// The number (uint32_t) of the set for each of the piece's labelings. Caller frees.
GArray *label_sets_add(LabelSets *sets, const SelectedPart *piece, GError **err);
// The numbers (uint32_t) of all sets, ordered by their labels. Caller frees.
GArray *label_sets_sorted(const LabelSets *sets);
// The set's labels that are not empty, ordered by name, as the reply needs them.
Querier__V1__LabelPair **label_sets_pairs(const LabelSets *sets, uint32_t set, GrafanaCall *call,
					  size_t *count);
