#include "runtime/hotspot/machine.h"

#include "arch/x86_64/decode.h"

#define MAX_EPILOGUE_INSTRUCTIONS 8

enum { PUSH = 0x55, POP = 0x5d, RETURN = 0xc3, LEAVE = 0xc9, ADD = 0, SUB = 5 };

// How far it moves sp up.
static int64_t sp_change(const Instruction *in)
{
	if ((in->opcode == PUSH || in->opcode == POP) && in->rm == X86_BP)
		return in->opcode == PUSH ? -8 : 8;
	if ((in->opcode != 0x81 && in->opcode != 0x83) || !in->is_direct || in->rm != X86_SP)
		return 0;
	return in->reg == ADD ? in->immediate : in->reg == SUB ? -in->immediate : 0;
}

static bool leaves_path(const Instruction *in)
{
	return instruction_is_call(in) || in->opcode == LEAVE || in->opcode == 0xe9 ||
	       in->opcode == 0xeb || (in->opcode == 0xff && in->reg == 4);
}

PartialFrame hotspot_leaf_frame(const Blob *blob, uint64_t pc, Bytes code)
{
	bool is_prologue = pc < blob->frame_complete;
	size_t end = is_prologue ? MIN(blob->frame_complete - pc, code.size) : code.size;
	int64_t change = 0;
	Instruction in;

	for (size_t at = 0, count = 0; at < end && decode(code.data + at, code.size - at, &in);
	     at += in.length) {
		if (!is_prologue && in.opcode == RETURN && change >= 0 &&
		    change < blob->frame_bytes)
			return (PartialFrame){ change + 8, change > 0, true };
		if (!is_prologue && (leaves_path(&in) || ++count > MAX_EPILOGUE_INSTRUCTIONS))
			break;
		change += sp_change(&in);
	}
	if (is_prologue && change <= 0 && -change < blob->frame_bytes)
		return (PartialFrame){ blob->frame_bytes + change, false, true };
	return (PartialFrame){ blob->frame_bytes, true, true };
}

// By a distance, or through a register.
bool hotspot_follows_call(uint64_t bytes)
{
	return (bytes >> 24 & 0xff) == 0xe8 || (bytes >> 48 & 0xf8ff) == 0xd0ff;
}
