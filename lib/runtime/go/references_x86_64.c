#include "runtime/go/references.h"

#include "base/intern.h"

// A 64-bit load, store, comparison or lea, relative to the next instruction.
static bool takes_address(const uint8_t *at)
{
	return (at[0] & 0xfb) == 0x48 && (at[2] & 0xc7) == 0x05 &&
	       (at[1] == 0x8b || at[1] == 0x89 || at[1] == 0x39 || at[1] == 0x3b || at[1] == 0x8d);
}

GArray *go_references(Bytes code, uint64_t address)
{
	enum { CALL = 0xe8, CALL_BYTES = 5, LOAD_BYTES = 7 };
	GArray *found = array_new(GoReference);

	for (size_t at = 0; at + LOAD_BYTES <= code.size; at++) {
		bool is_call = code.data[at] == CALL;
		size_t end = at + (is_call ? CALL_BYTES : LOAD_BYTES);
		GoReference reference = { address + end + (int32_t)bytes_u32(code, end - 4),
					  is_call };
		if (is_call || takes_address(code.data + at))
			g_array_append_val(found, reference);
	}
	return found;
}
