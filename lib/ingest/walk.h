// Unwinds an event's stack against its process's mappings.
#pragma once
#include "elf/rule_cache.h"
#include "ingest/batch.h"
#include "ingest/splice.h"
#include "ingest/unwind_cache.h"
#include "records/tasks.h"
#include "runtime/code_map.h"

typedef struct {
	const AddressSpace *space;
	RuleCache *rules;
	CodeMap *code_map; // NULL unless the process names code of its own making
	const CodeObjects *codes;
	StackBuilder *builder;
	UnwindCache *cache;
} WalkInputs;

// Never NULL: what could not be had is a marker.
UnwoundStack *walk_event(const struct event *event, WalkInputs inputs);
UnwoundStack *walk_task(const struct tasks_record *record, const struct parked_task *task,
			WalkInputs inputs);
