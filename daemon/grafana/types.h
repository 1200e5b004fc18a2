// The metrics that Grafana is offered, under Pyroscope's names for them.
#pragma once
#include "base/error.h"
#include "model/profile.h"

#define TYPE_COUNT 6

typedef struct {
	const char *id; // name:sample type:unit:period type:period unit
	const char *name;
	Metric metric;
} ProfileType;

extern const ProfileType profile_types[TYPE_COUNT];

const ProfileType *profile_type_find(const char *id, GError **err);
