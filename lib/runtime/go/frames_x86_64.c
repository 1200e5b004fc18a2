#include "runtime/go/frames.h"

#include <dwarf.h>

// The stack holds the kernel's ucontext_t.
static const Rule signal_return = {
	.flags = RULE_SIGNAL,
	.cfa_count = 1,
	.cfa = { { 0, DW_OP_bregx, REG_SP } },
	.saved_count = 3,
	.saved = { { 120, REG_FP, REG_CFA, true },
		   { 160, REG_SP, REG_CFA, true },
		   { 168, REG_PC, REG_CFA, true } },
};

Rule go_frame_rule(GoFrame kind, int32_t depth)
{
	Rule rule = kind == GO_FRAME_ELSEWHERE ? rule_frame_pointer : rule_plain(REG_SP, depth + 8);

	if (depth && kind != GO_FRAME_ELSEWHERE)
		rule.saved[rule.saved_count++] = (Saved){ -16, REG_FP, REG_CFA, true, 0 };
	rule.flags = kind == GO_FRAME_INJECTED	? RULE_SIGNAL :
		     kind == GO_FRAME_ELSEWHERE ? RULE_ANY_STACK :
						  0;
	return kind == GO_FRAME_SIGNAL_RETURN ? signal_return : rule;
}
