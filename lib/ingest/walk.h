// Unwinds an event's stack against its process's mappings.
#pragma once
#include "elf/rules.h"
#include "ingest/batch.h"
#include "ingest/python.h"
#include "ingest/unwind_cache.h"
#include "runtime/jit/parse.h"

typedef struct {
	const AddressSpace *space;
	Rules *rules;
	Jit *jit; // NULL unless the process names code of its own making
	const Codes *codes;
	Parts *parts;
	UnwindCache *cache;
} Surroundings;

// Never NULL: what could not be had is a marker.
UnwoundStack *walk_event(const struct event *event, Surroundings surroundings);
