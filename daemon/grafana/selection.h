// Which samples a call is about, and reading them.
#pragma once
#include "grafana/call.h"
#include "grafana/labeling.h"

// As the fields of a request give it.
typedef struct {
	const char *type_id;	// NULL for every type
	char *const *selectors; // a sample counts if any takes it, or if there are none
	size_t selector_count;
	int64_t start_ms, end_ms;
	const Querier__V1__StackSelector *stacks; // or NULL
	bool with_idle; // otherwise a selector takes idle waits only if it names the label
} Selection;

// For the requests that name one type and one selector.
#define SELECTION_OF(request)                                                                     \
	((Selection){ (request)->profile_typeid, &(request)->label_selector, 1, (request)->start, \
		      (request)->end, (request)->stack_trace_selector })

// Gives the window. If the selection has no end, it gets the latest time, and if it has no start
// either, the hour before.
bool selection_settle(const GrafanaCall *call, Selection *selection, Span *window, GError **err);

typedef struct {
	const Sample *sample;
	uint32_t labeling; // an index
} SelectedSample;

// What was selected from one part of the store.
typedef struct {
	const Profile *profile;
	GArray *labelings; // Labeling, each once; those of all matches, and no others
	GArray *matches;   // SelectedSample
} SelectedPart;

// Calls visit for each piece, if there are any. Only what the client may see is in them.
bool selection_each(GrafanaCall *call, const Selection *selection,
		    bool (*visit)(void *context, const SelectedPart *piece, GError **err),
		    void *context, GError **err);
