// The labels that Grafana sees on a sample: its thread's, and some of its own.
#pragma once
#include "base/text.h"
#include "grafana/types.h"

// These go on from Label.
enum {
	LABEL_STATE = LABEL_COUNT,
	LABEL_SYSCALL,
	LABEL_IDLE,
	LABEL_TYPE_NAME,
	LABEL_TYPE_ID,
	ALL_LABELS,
};

// A bit for each label.
typedef uint32_t LabelMask;
#define EVERY_LABEL ((1U << ALL_LABELS) - 1)

const char *label_name(int label);
// -1 if there is none of that name.
int label_find(const char *name);
// Passes over unknown names: those labels are empty on every sample.
LabelMask label_mask(char *const *names, size_t count);

// All that decides a sample's labels, in terms of its profile's dictionary.
typedef struct {
	uint32_t thread, syscall;
	uint32_t type; // an index into profile_types
	uint16_t kind, idle;
} Labeling;

Labeling labeling_of(const Sample *sample, const ProfileType *type);
// "" if the sample does not have the label. A number is written to room.
const char *labeling_value(const Labeling *labeling, const Dict *dict, int label, Short *room);
