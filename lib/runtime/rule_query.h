// What a runtime may look at to find its way out of code that has no unwind tables.
#pragma once
#include "elf/rule_cache.h"
#include "proc/address_space.h"
#include "runtime/code_map.h"
#include "runtime/runtime.h"
#include "unwind/unwind.h"

// For one stack. All is borrowed.
struct RuleQuery {
	const struct event *event;
	const Snapshot *snapshot;
	const AddressSpace *space;
	RuleCache *rules;
	const CodeMap *code_map; // may be NULL
	Rule found;		 // room for the answer
};

// NULL unless the stack has a return address at slot.
static inline const Mapping *rule_query_return(const RuleQuery *query, uint64_t slot, uint64_t *pc)
{
	return snapshot_word(query->snapshot, slot, pc) ?
		       address_space_find(query->space, *pc - 1) :
		       NULL;
}
