#include "runtime/v8/code.h"

#include "base/clock.h"
#include "runtime/v8/function.h"

#define MAX_CODE_BYTES (1 << 20)
#define MAX_CODES 16384

// The optimising compilers' code is numbered.
static bool read_optimized(const V8 *v8, V8Code *code)
{
	const struct v8_layout *layout = v8->layout;
	uint64_t function = v8_array_item(code->data, layout->optimized_function);

	code->function = v8_type(function) == layout->type_function ? function :
								      v8_field(function, 8);
	code->function_fingerprint = v8_function_fingerprint(v8, code->function);
	code->fingerprint = code->function_fingerprint +
			    v8_array_item(code->data, layout->optimized_function - 1);
	return code->function_fingerprint;
}

bool v8_code_read(const V8 *v8, uint64_t object, V8Code *code)
{
	const struct v8_layout *layout = v8->layout;
	uint8_t copy[64];
	Bytes fields = { copy, sizeof(copy) };

	if (v8_type(object) != layout->type_code || !remote_read(copy, sizeof(copy), object - 1))
		return false;
	*code = (V8Code){ object, bytes_u64(fields, layout->code_start),
			  .data = bytes_u64(fields, layout->code_data) };
	code->end = code->start + bytes_u32(fields, layout->code_bytes);
	// The collector may have moved the instructions, and left this object.
	if (v8_field(bytes_u64(fields, layout->code_stream), 8) != object)
		return false;
	uint32_t kind = bytes_u32(fields, layout->code_flags) & 0xf;
	code->fingerprint = code->data + code->end - code->start;
	return kind == layout->baseline_kind ||
	       (kind > layout->baseline_kind && read_optimized(v8, code));
}

// Instructions follow a header that starts with two objects, of which the second is their code.
// That points back to the header. Returns it, or 0.
static uint64_t find_object_before(const V8 *v8, uint64_t pc)
{
	uint64_t words[PAGE_BYTES / 8], first = pc & -(uint64_t)PAGE_BYTES;

	for (uint64_t page = first;
	     first - page < MAX_CODE_BYTES && remote_read(words, sizeof(words), page);
	     page -= PAGE_BYTES) {
		for (size_t i = MIN(pc - page, PAGE_BYTES - 8) / 8; i-- > 0;)
			if (V8_IS_OBJECT(words[i]) && V8_IS_OBJECT(words[i + 1]) &&
			    !((words[i] | words[i + 1]) >> 48) &&
			    v8_field(words[i + 1], v8->layout->code_stream) == page + 8 * i + 1)
				return words[i + 1];
	}
	return 0;
}

static V8Code *known_code(const V8 *v8, uint64_t pc)
{
	GTreeNode *after = g_tree_upper_bound(v8->codes, ID(pc));
	GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(v8->codes);
	V8Code *code = node ? g_tree_node_value(node) : NULL;

	return code && pc < code->end ? code : NULL;
}

static bool is_still_there(const V8 *v8, V8Code *code, int64_t time_ns)
{
	int64_t now_ns = monotonic_ns();
	V8Code now;

	if (code->checked_ns >= time_ns)
		return true;
	code->checked_ns = now_ns;
	return v8_code_read(v8, code->object, &now) && now.start == code->start &&
	       now.fingerprint == code->fingerprint;
}

const V8Code *v8_code_at(V8 *v8, uint64_t pc, int64_t time_ns)
{
	V8Code *known = known_code(v8, pc), found;

	if (known && is_still_there(v8, known, time_ns))
		return known;
	if (known)
		g_tree_remove(v8->codes, ID(known->start));
	if (g_hash_table_contains(v8->no_code, ID(pc >> 16)))
		return NULL;
	if (g_tree_nnodes(v8->codes) + g_hash_table_size(v8->no_code) >= MAX_CODES) {
		tree_clear(v8->codes);
		g_hash_table_remove_all(v8->no_code);
	}
	uint64_t object = find_object_before(v8, pc);
	if (!object && !known)
		g_hash_table_add(v8->no_code, ID(pc >> 16));
	if (!v8_code_read(v8, object, &found) || pc < found.start || pc >= found.end)
		return NULL;
	v8->last_code = pc;
	found.found_ns = found.checked_ns = monotonic_ns();
	g_tree_insert(v8->codes, ID(found.start), known = g_memdup2(&found, sizeof(found)));
	return known;
}
