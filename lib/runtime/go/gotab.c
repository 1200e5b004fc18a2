#include "runtime/go/gotab.h"

#include "runtime/go/frames.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_INLINE_DEPTH 100

// Offsets in the header, and in a function's entry.
enum {
	FUNCTION_COUNT = 8,
	TEXT = 24,
	NAMES = 32,
	UNITS = 40,
	FILES = 48,
	VALUES = 56,
	FUNCTIONS = 64
};
enum { NAME = 4, SP_TABLE = 16, FILE_TABLE = 20, LINE_TABLE = 24, TABLE_COUNT = 28, UNIT = 32 };
enum { INLINE_INDEX_TABLE = 2, INLINE_TREE_DATA = 3 };
enum { TOP_FRAME = 1, WRITES_SP = 2 };
// Tables count code in steps of this many bytes.
enum { QUANTUM = MACHINE_IS_ARM64 ? 4 : 1, MAX_DEPTH = 1 << 30 };

typedef struct {
	const GoTable *table;
	uint64_t start, end;
	Bytes entry;
	Bytes tail; // from its id, flags and count of data on
} Function;

bool gotab_parse(Bytes bytes, GoTable *table)
{
	enum { QUANTUM_AND_POINTER_BYTES = QUANTUM << 16 | 8 << 24 };
	uint32_t magic = bytes_u32(bytes, 0);

	*table = (GoTable){
		.is_since_1_20 = magic == MAGIC_1_20,
		.function_count = bytes_u64(bytes, FUNCTION_COUNT),
		.text = bytes_u64(bytes, TEXT),
		.names = bytes_from(bytes, bytes_u64(bytes, NAMES)),
		.units = bytes_from(bytes, bytes_u64(bytes, UNITS)),
		.files = bytes_from(bytes, bytes_u64(bytes, FILES)),
		.values = bytes_from(bytes, bytes_u64(bytes, VALUES)),
		.functions = bytes_from(bytes, bytes_u64(bytes, FUNCTIONS)),
	};
	return (magic == MAGIC_1_18 || magic == MAGIC_1_20) &&
	       bytes_u32(bytes, 4) == QUANTUM_AND_POINTER_BYTES && table->function_count &&
	       table->function_count < table->functions.size / 8;
}

// The index holds pairs of where a function starts and where its entry is, and one last end.
static Function function_at(const GoTable *table, uint64_t index)
{
	Bytes entry = bytes_from(table->functions, bytes_u32(table->functions, 8 * index + 4));

	return (Function){ table, table->text + bytes_u32(table->functions, 8 * index),
			   table->text + bytes_u32(table->functions, 8 * index + 8), entry,
			   bytes_from(entry, table->is_since_1_20 ? 40 : 36) };
}

static bool find_function(const GoTable *table, uint64_t address, Function *function)
{
	uint64_t low = 0, high = table->function_count, offset = address - table->text;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		*(bytes_u32(table->functions, 8 * middle) <= offset ? &low : &high) = middle;
	}
	*function = function_at(table, low);
	return address >= function->start && address < function->end;
}

bool gotab_covers(const void *table, uint64_t address)
{
	Function function;
	return find_function(table, address, &function);
}

static uint32_t take_varint(Bytes *bytes)
{
	uint32_t value = 0;

	for (int shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
		byte = bytes_take(bytes);
		value |= (uint32_t)(byte & 0x7f) << shift;
	}
	return value;
}

typedef struct {
	int32_t value; // -1 is "none"
	uint64_t start, end;
} Row;

// A table is a list of changes of value, each with how many bytes it holds for.
static Row row_at(const Function *function, uint32_t table, uint64_t address)
{
	Bytes bytes = table ? bytes_from(function->table->values, table) : (Bytes){};
	uint32_t value = UINT32_MAX;

	for (uint64_t pc = function->start; bytes.size;) {
		uint32_t change = take_varint(&bytes);
		if (!change && pc != function->start)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		uint64_t start = pc;
		pc += (uint64_t)QUANTUM * take_varint(&bytes);
		if (address < pc)
			return (Row){ (int32_t)value, start, MIN(pc, function->end) };
	}
	return (Row){ -1, address, address + 1 };
}

static int32_t value_at(const Function *function, uint32_t table, uint64_t address)
{
	return row_at(function, table, address).value;
}

static const char *name_at(const GoTable *table, uint32_t offset)
{
	return offset && bytes_number(table->names, offset - 1, 1) ?
		       NULL :
		       bytes_string(table->names, offset);
}

const char *gotab_function(const void *table, uint64_t index, uint64_t *start, uint64_t *end)
{
	Function function = function_at(table, index);

	*start = function.start;
	*end = function.end;
	return name_at(table, bytes_u32(function.entry, NAME));
}

static bool is_one_of(const char *name, const char *const *choices)
{
	return g_str_has_prefix(name, "runtime.") &&
	       g_strv_contains(choices, name + strlen("runtime."));
}

// Where a program starts. A library's start is called by the loader.
static bool is_entry(const char *name)
{
	return g_str_has_prefix(name, "_rt0_") && !strstr(name, "_lib");
}

bool gotab_rule(const void *table, uint64_t address, Rule *rule)
{
	// Under mcall the scheduler works for no one goroutine.
	static const char *const roots[] = { "mcall", NULL };
	static const char *const switches[] = { "systemstack", "asmcgocall", NULL };
	// Also how a goroutine is preempted, after which the thread has none.
	static const char *const growers[] = { "morestack", NULL };
	static const char *const injected[] = { "asyncPreempt", "sigpanic0", "sigpanic", NULL };
	Function function;

	if (!find_function(table, address, &function))
		return false;
	const char *name = name_at(table, bytes_u32(function.entry, NAME)) ?: "";
	int32_t depth = value_at(&function, bytes_u32(function.entry, SP_TABLE), address);
	uint8_t flags = bytes_number(function.tail, 1, 1);
	if (depth < 0 || depth > MAX_DEPTH)
		return false;

	*rule = go_frame_rule(GO_FRAME_PLAIN, depth);
	if (flags & TOP_FRAME || is_one_of(name, roots) || is_entry(name))
		rule->flags = RULE_ROOT;
	else if (is_one_of(name, switches))
		rule->flags = RULE_RESUME;
	else if (is_one_of(name, growers))
		rule->flags = RULE_RESUME | RULE_ROOT;
	else if (g_str_has_prefix(name, "runtime.sigreturn"))
		*rule = go_frame_rule(GO_FRAME_SIGNAL_RETURN, depth);
	else if (is_one_of(name, injected))
		*rule = go_frame_rule(GO_FRAME_INJECTED, depth);
	else if (!MACHINE_IS_ARM64 && depth && !strcmp(name, "runtime.cgocallback"))
		rule->flags = RULE_CALLBACK;
	else if (flags & WRITES_SP && depth)
		*rule = go_frame_rule(GO_FRAME_ELSEWHERE, depth);
	return true;
}

bool gotab_rule_extent(const void *table, uint64_t address, uint64_t *start, uint64_t *end)
{
	Function function;

	if (!find_function(table, address, &function))
		return false;
	Row row = row_at(&function, bytes_u32(function.entry, SP_TABLE), address);
	*start = row.start;
	*end = row.end;
	return row.value >= 0;
}

static SourcePlace place_at(const Function *function, const char *name, uint64_t address)
{
	const GoTable *table = function->table;
	int32_t file = value_at(function, bytes_u32(function->entry, FILE_TABLE), address);
	int32_t line = value_at(function, bytes_u32(function->entry, LINE_TABLE), address);
	uint64_t slot = 4 * ((uint64_t)bytes_u32(function->entry, UNIT) + (uint32_t)file);

	return (SourcePlace){ g_strdup(name),
			      file < 0 ? NULL :
					 g_strdup(bytes_string(table->files,
							       bytes_u32(table->units, slot))),
			      MAX(line, 0), .language = LANGUAGE_GO };
}

// Into the function's tree of inlined calls; -1 outside them.
static Row inline_index_at(const Function *function, uint64_t address)
{
	bool has_table = bytes_u32(function->entry, TABLE_COUNT) > INLINE_INDEX_TABLE;

	return row_at(function,
		      has_table ? bytes_u32(function->tail, 4 + 4 * INLINE_INDEX_TABLE) : 0,
		      address);
}

// False outside inlined code. Otherwise sets its name, NULL if the tree cannot be read, and moves
// address to the call.
static bool leave_inlined(const Function *function, uint64_t *address, const char **name)
{
	const GoTable *table = function->table;
	uint64_t tables = bytes_u32(function->entry, TABLE_COUNT);
	int32_t index = inline_index_at(function, *address).value;
	if (index < 0)
		return false;

	Bytes tree = bytes_from(table->function_data,
				bytes_u32(function->tail, 4 + 4 * (tables + INLINE_TREE_DATA)));
	Bytes call = bytes_from(tree,
				table->is_since_1_20 ? 16ULL * index + 4 : 20ULL * index + 12);
	*address = function->start + bytes_u32(call, 4);
	*name = call.size && *address < function->end ? name_at(table, bytes_u32(call, 0)) : NULL;
	return true;
}

bool gotab_places(const void *table, uint64_t address, GArray *places)
{
	guint first = places->len;
	Function function;
	const char *name;

	if (!find_function(table, address, &function))
		return false;
	const char *outermost = name_at(table, bytes_u32(function.entry, NAME));
	for (uint64_t at = address; leave_inlined(&function, &address, &name); at = address) {
		// Without the tree, the line would be in some other function.
		if (!name || places->len - first == MAX_INLINE_DEPTH) {
			g_array_set_size(places, first);
			g_array_append_vals(
				places,
				&(SourcePlace){ g_strdup(outermost), .language = LANGUAGE_GO }, 1);
			return true;
		}
		SourcePlace place = place_at(&function, name, at);
		g_array_insert_val(places, first, place);
	}
	SourcePlace place = place_at(&function, outermost, address);
	g_array_insert_val(places, first, place);
	return true;
}

// Looks at the inlined call in the middle of the function. Returns whether there is one.
static bool check_tree(const Function *function, bool *is_sound)
{
	uint64_t address = function->start + (function->end - function->start) / 2;
	int32_t index = inline_index_at(function, address).value;
	const char *name;

	if (!leave_inlined(function, &address, &name))
		return false;
	// A call stands in the tree after the one that it was inlined into.
	*is_sound = name && strchr(name, '.') && address > function->start &&
		    inline_index_at(function, address).value < index;
	return true;
}

bool gotab_has_sound_trees(const GoTable *table)
{
	enum { SAMPLES = 32 };
	int checked = 0, sound = 0;

	for (uint64_t i = 0; i < table->function_count && checked < SAMPLES; i++) {
		Function function = function_at(table, i);
		bool is_sound = false;
		checked += check_tree(&function, &is_sound);
		sound += is_sound;
	}
	// A wrong address gets next to none right. The right one may miss an odd call.
	return 8 * sound >= 7 * checked;
}
