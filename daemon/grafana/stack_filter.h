// The names in a flame graph, and picking samples by them.
#pragma once
#include "grafana/call.h"

// A sample's place in a flame graph: its process, then its frames, named as in folded stacks.
typedef struct {
	GArray *frames;
	GPtrArray *names; // borrowed until the next path_read()
	GStringChunk *text;
} Path;

Path path_new(void);
void path_clear(Path *path);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Path, path_clear)

void path_read(Path *path, const Dict *dict, const Sample *sample);
// The same for any samples of one profile that have the same path.
uint64_t path_key(const Dict *dict, const Sample *sample);

typedef struct StackFilter StackFilter;

// Borrows the selector, which may be NULL to take everything.
StackFilter *stack_filter_new(const Querier__V1__StackSelector *selector, GError **err);
void stack_filter_free(StackFilter *filter);

// Names the dictionary of the samples that follow.
void stack_filter_use(StackFilter *filter, const Dict *dict);
// Returns false and sets err if a regular expression takes too many steps.
bool stack_filter_takes(StackFilter *filter, const Sample *sample, GError **err);
