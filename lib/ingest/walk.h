// Unwinds an event's stack against its process's mappings.
#pragma once
#include "elf/rules.h"
#include "ingest/batch.h"
#include "ingest/splice.h"
#include "ingest/unwind_cache.h"
#include "runtime/code_map.h"

typedef struct {
	const AddressSpace *space;
	Rules *rules;
	CodeMap *code_map; // NULL unless the process names code of its own making
	const CodeObjects *codes;
	Parts *parts;
	UnwindCache *cache;
} Surroundings;

// Never NULL: what could not be had is a marker.
UnwoundStack *walk_event(const struct event *event, Surroundings surroundings);
