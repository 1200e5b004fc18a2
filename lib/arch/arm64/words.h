// arm64's instructions, which are one word each.
#pragma once
#include <stdint.h>

#define WORD_BYTES 4
// What the number 31 means in most places.
#define ZERO_REGISTER 31

static inline uint32_t field(uint32_t word, int lowest, int bits)
{
	return word >> lowest & ((1u << bits) - 1);
}

static inline int64_t signed_field(uint32_t word, int lowest, int bits)
{
	int64_t sign = 1LL << (bits - 1);
	return (field(word, lowest, bits) ^ sign) - sign;
}

// That of adr, or in pages that of adrp.
static inline int64_t address_field(uint32_t word)
{
	return signed_field(word, 5, 19) * 4 + field(word, 29, 2);
}

typedef enum {
	FLOW_NONE,
	FLOW_JUMP,
	FLOW_IF_FLAGS,
	FLOW_IF_ZERO, // or if not
	FLOW_IF_BIT,
	FLOW_CALL,
	FLOW_JUMP_REGISTER,
	FLOW_CALL_REGISTER,
	FLOW_RETURN,
	FLOW_TRAP,
} Flow;

// Sets target for those that have one in them.
static inline Flow flow_of(uint32_t word, uint64_t address, uint64_t *target)
{
	static const Flow by_register[] = { FLOW_JUMP_REGISTER, FLOW_CALL_REGISTER, FLOW_RETURN,
					    FLOW_TRAP };

	if ((word & 0x7c000000) == 0x14000000) {
		*target = address + WORD_BYTES * signed_field(word, 0, 26);
		return word >> 31 ? FLOW_CALL : FLOW_JUMP;
	}
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		*target = address + WORD_BYTES * signed_field(word, 5, 19);
		return word >> 30 & 1 ? FLOW_IF_FLAGS : FLOW_IF_ZERO;
	}
	if ((word & 0x7e000000) == 0x36000000) {
		*target = address + WORD_BYTES * signed_field(word, 5, 14);
		return FLOW_IF_BIT;
	}
	// With or without authentication.
	if ((word & 0xfe9f0000) == 0xd61f0000)
		return by_register[field(word, 21, 2)];
	// udf, brk and hlt
	return !(word >> 16) || (word & 0xffe0001f) == 0xd4200000 ||
			       (word & 0xffe0001f) == 0xd4400000 ?
		       FLOW_TRAP :
		       FLOW_NONE;
}
