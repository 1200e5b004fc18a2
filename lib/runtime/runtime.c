#include "runtime/runtime.h"

#define RUNTIME_ADDRESS(id, definition) [id] = &(definition),

const Runtime *const runtimes[RUNTIME_COUNT] = { RUNTIMES(RUNTIME_ADDRESS) };

CodeTable runtimes_open_table(const Image *image)
{
	CodeTable table = {};

	for (RuntimeId id = 0; id < RUNTIME_COUNT && !table.ops && !table.moves_stacks; id++)
		if (runtimes[id]->open_table)
			table = runtimes[id]->open_table(image);
	return table;
}

const Rule *runtimes_find_rule(RuleQuery *query, uint64_t pc, uint64_t sp)
{
	const Rule *rule = NULL;

	for (RuntimeId id = 0; id < RUNTIME_COUNT && !rule; id++)
		rule = runtimes[id]->rule ? runtimes[id]->rule(query, pc, sp) : NULL;
	return rule;
}
