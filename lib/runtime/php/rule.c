#include "runtime/php/php.h"
#include "runtime/rule_query.h"

#include <dwarf.h>

// Past the prologue, and among the first instructions' handlers.
#define INTO_LOOP_BYTES 512

// The interpreter's loop jumps to the JIT's code, which then runs in the loop's frame. Other code
// that is made at run time, as for regular expressions, finds no caller that way.
const Rule *php_rule(RuleQuery *query, uint64_t pc, uint64_t sp)
{
	const struct heap_stack *stack = event_heap_stack(query->event);
	if (!stack || stack->runtime != RUNTIME_PHP)
		return NULL;

	uint64_t body = stack->loop.address + INTO_LOOP_BYTES;
	const Mapping *php = address_space_find(query->space, body);
	const Rule *rule = php && php->binary ? rule_cache_find(query->rules, php->binary,
								body - php->start + php->offset) :
						NULL;
	if (!rule || rule->cfa_count != 1 || rule->cfa[0].atom != DW_OP_bregx)
		return NULL;
	query->found = *rule;
	if (rule->cfa[0].reg == REG_SP && !MACHINE_IS_ARM64 &&
	    !rule_query_call(query, sp + query->found.cfa[0].number - CALL_BYTES, php->binary))
		return NULL;
	query->is_loop = true;
	return &query->found;
}
