#include "runtime/go/references.h"

#include "base/intern.h"

static uint64_t signed_bits(uint32_t bits, int count)
{
	return (uint64_t)((int32_t)(bits << (32 - count)) >> (32 - count));
}

// An address is made by adrp and the add, load or store right after it.
GArray *go_references(Bytes code, uint64_t address)
{
	GArray *found = array_new(GoReference);

	for (size_t at = 0; at + 8 <= code.size; at += 4) {
		uint32_t first = bytes_u32(code, at), next = bytes_u32(code, at + 4);
		uint64_t pc = address + at, low = next >> 10 & 0xfff;
		uint64_t page = (pc & ~0xfffULL) +
				(signed_bits((first >> 3 & 0x1ffffc) | (first >> 29 & 3), 21)
				 << 12);
		bool is_page = (first & 0x9f000000) == 0x90000000;
		if (first >> 26 == 0x25)
			g_array_append_vals(
				found, &(GoReference){ pc + 4 * signed_bits(first, 26), true }, 1);
		else if (is_page && next >> 22 == 0x244)
			g_array_append_vals(found, &(GoReference){ page + low }, 1);
		else if (is_page && next >> 23 == 0x1f2)
			g_array_append_vals(found, &(GoReference){ page + 8 * low }, 1);
	}
	return found;
}
