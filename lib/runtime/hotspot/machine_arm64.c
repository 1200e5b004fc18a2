#include "runtime/hotspot/machine.h"

#include "arch/arm64/words.h"

#define MAX_EPILOGUE_INSTRUCTIONS 8

// ldp or stp of x29 and x30, by sp.
static bool moves_record(uint32_t word)
{
	return (word & 0xfe007fff) == 0xa8007bfd;
}

// How far it moves sp up.
static int64_t sp_change(uint32_t word)
{
	if (moves_record(word) && field(word, 23, 1))
		return 8 * signed_field(word, 15, 7);
	if ((word & 0xbf8003ff) != 0x910003ff)
		return 0;
	int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
	return field(word, 30, 1) ? -amount : amount;
}

PartialFrame hotspot_leaf_frame(const Blob *blob, uint64_t pc, Bytes code)
{
	bool is_prologue = pc < blob->frame_complete, loads_record = false;
	size_t end = MIN(is_prologue ? blob->frame_complete - pc : 4ULL * MAX_EPILOGUE_INSTRUCTIONS,
			 code.size);
	int64_t change = 0;

	for (uint64_t at = 0, target; at < end; at += WORD_BYTES) {
		uint32_t word = bytes_u32(code, at);
		Flow flow = flow_of(word, at, &target);
		if (!is_prologue && flow == FLOW_RETURN && !loads_record && change >= 0)
			return (PartialFrame){ change };
		if (!is_prologue && flow != FLOW_NONE && flow != FLOW_IF_FLAGS)
			break;
		loads_record |= moves_record(word);
		change += sp_change(word);
	}
	if (is_prologue && change <= 0 && -change <= blob->frame_bytes)
		return (PartialFrame){ blob->frame_bytes + change };
	return (PartialFrame){ blob->frame_bytes, true, true };
}

bool hotspot_follows_call(uint64_t bytes)
{
	uint64_t target;
	Flow flow = flow_of(bytes >> 32, 0, &target);

	return flow == FLOW_CALL || flow == FLOW_CALL_REGISTER;
}
