// Unwinds an event's stack against its process's mappings.
#pragma once
#include "ingest/batch.h"
#include "ingest/python.h"
#include "ingest/recall.h"
#include "object/rules.h"
#include "runtime/jit.h"

typedef struct {
	const Space *space;
	Rules *rules;
	Jit *jit; // NULL unless the process names code of its own making
	const Codes *codes;
	Parts *parts;
	Recall *recall;
} Surroundings;

// Never NULL: what could not be had is a marker.
Trace *walk_event(const struct event *event, Surroundings surroundings);
