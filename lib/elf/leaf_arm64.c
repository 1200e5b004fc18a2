#include "elf/leaf.h"

#include "arch/arm64/words.h"

// ldp or stp of x29 and x30, in either order and with any addressing.
static bool moves_frame_record(uint32_t word)
{
	uint64_t pair = REG_BIT(field(word, 0, 5)) | REG_BIT(field(word, 10, 5));

	return (word & 0xfe000000) == 0xa8000000 && pair == (REG_BIT(REG_FP) | REG_BIT(REG_RETURN));
}

// add x29, sp, #offset
static bool sets_frame_pointer(uint32_t word)
{
	return (word & 0xff8003ff) == 0x910003fd;
}

// Without a frame the return address is in its register. Branches are not taken.
Leaf leaf_read(Bytes code)
{
	Leaf leaf = { LEAF_UNKNOWN, rule_plain(REG_SP, 0) };

	for (uint64_t at = 0, target; at < code.size && !leaf.kind; at += WORD_BYTES) {
		uint32_t word = bytes_u32(code, at);
		Flow flow = flow_of(word, at, &target);
		bool is_load = field(word, 22, 1);

		if (flow == FLOW_CALL || flow == FLOW_CALL_REGISTER ||
		    (moves_frame_record(word) && is_load))
			return (Leaf){ LEAF_FRAMED, rule_frame_pointer };
		if (flow == FLOW_RETURN || sets_frame_pointer(word))
			leaf.kind = LEAF_FRAMELESS;
		// The link register of a function with a frame is left from its last call, so a
		// jump proves nothing.
		if (flow == FLOW_JUMP || flow == FLOW_JUMP_REGISTER || flow == FLOW_TRAP)
			return (Leaf){ LEAF_FRAMED, rule_frame_pointer };
	}
	return leaf.kind ? leaf : (Leaf){ LEAF_FRAMED, rule_frame_pointer };
}
