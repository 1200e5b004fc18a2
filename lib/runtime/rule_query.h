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
	bool is_loop; // set with it if that code runs in the frame of the interpreter's loop
};

// NULL unless the stack has a return address at slot.
static inline const Mapping *rule_query_return(const RuleQuery *query, uint64_t slot, uint64_t *pc)
{
	return snapshot_word(query->snapshot, slot, pc) ?
		       address_space_find(query->space, *pc - 1) :
		       NULL;
}

// Whether the stack has at slot the address that follows a call in that file.
static inline bool rule_query_call(const RuleQuery *query, uint64_t slot, Binary *binary)
{
	uint64_t pc;
	const Mapping *mapping = rule_query_return(query, slot, &pc);

	return mapping && mapping->binary == binary &&
	       rule_cache_landing(query->rules, binary, pc - mapping->start + mapping->offset) ==
		       LANDING_AFTER_CALL;
}
