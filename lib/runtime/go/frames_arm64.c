#include "runtime/go/frames.h"

// Before it makes up a call, the handler saves the link register in this much stack.
#define INJECTED_BYTES 16

// A frame has its return address at sp. The frame pointer is saved below that, and points there.
// Signal handlers return through the vDSO.
Rule go_frame_rule(GoFrame kind, int32_t depth)
{
	int32_t size = depth + (kind == GO_FRAME_INJECTED ? INJECTED_BYTES : 0);
	Rule rule = kind == GO_FRAME_ELSEWHERE ? rule_plain(REG_FP, size + 8) :
						 rule_plain(REG_SP, size);

	if (depth) {
		rule.saved[0] = (Saved){ -size, REG_PC, REG_CFA, true };
		rule.saved[rule.saved_count++] = (Saved){ -size - 8, REG_FP, REG_CFA, true };
	}
	if (kind == GO_FRAME_INJECTED)
		rule.saved[rule.saved_count++] = (Saved){ -INJECTED_BYTES, REG_RETURN, REG_CFA,
							  true };
	rule.flags = kind == GO_FRAME_INJECTED	? RULE_SIGNAL :
		     kind == GO_FRAME_ELSEWHERE ? RULE_ANY_STACK :
						  0;
	return rule;
}
