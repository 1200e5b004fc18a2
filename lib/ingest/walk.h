// Unwinds an event's stack against its process's mappings.
#pragma once
#include "ingest/batch.h"
#include "ingest/space.h"
#include "object/rules.h"

// Never NULL: what could not be had is a marker.
Trace *walk_event(const struct event *event, const Space *space, Rules *rules);
