#include "runtime/v8/function.h"

#include "base/text.h"
#include "runtime/code_objects.h"

#define MAX_SOURCE_LENGTH (32 << 20)
// Then all scripts are forgotten.
#define MAX_SCRIPT_LINES (1 << 20)

enum { SCRIPT_NAME = 16, SCRIPT_FIRST_LINE = 24 };

typedef struct {
	char *file;
	int32_t lines_before;
	GArray *line_ends; // NULL if the source cannot be read
} V8Script;

void v8_script_free(void *item)
{
	V8Script *script = item;

	g_free(script->file);
	g_clear_pointer(&script->line_ends, g_array_unref);
	g_free(script);
}

// V8 works these out only when it needs a line itself.
static GArray *find_line_ends(uint64_t source)
{
	g_autoptr(GArray) characters = v8_read_characters(source, MAX_SOURCE_LENGTH);
	GArray *ends = characters ? array_new(uint32_t) : NULL;

	for (uint32_t i = 0; ends && i < characters->len && ends->len < MAX_SCRIPT_LINES; i++) {
		const uint16_t *c = &g_array_index(characters, uint16_t, i);
		bool is_half = *c == '\r' && i + 1 < characters->len && c[1] == '\n';
		if (*c == '\n' || (*c == '\r' && !is_half) || (*c | 1) == 0x2029)
			g_array_append_val(ends, i);
	}
	return ends;
}

static const V8Script *find_script(V8 *v8, uint64_t script)
{
	uint64_t source = v8_field(script, V8_SCRIPT_SOURCE);
	void *key = ID(hash_mix(script + v8_field(script, V8_SCRIPT_ID)) + source);
	V8Script *known = g_hash_table_lookup(v8->scripts, key);

	if (known || v8_type(script) != v8->layout->type_script)
		return known;
	if (v8->script_lines > MAX_SCRIPT_LINES) {
		g_hash_table_remove_all(v8->scripts);
		v8->script_lines = 0;
	}
	g_autofree char *name = v8_read_text(v8_field(script, SCRIPT_NAME)) ?: g_strdup("");
	V8Script found = { g_filename_from_uri(name, NULL, NULL) ?: g_steal_pointer(&name),
			   v8_number(v8_field(script, SCRIPT_FIRST_LINE)), find_line_ends(source) };
	v8->script_lines += 100 + (found.line_ends ? found.line_ends->len : 0);
	g_hash_table_insert(v8->scripts, key, known = g_memdup2(&found, sizeof(found)));
	return known;
}

static uint32_t line_of(const V8Script *script, int32_t offset)
{
	if (offset < 0 || !script->line_ends)
		return 0;
	uint32_t low = 0, high = script->line_ends->len;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (g_array_index(script->line_ends, uint32_t, middle) < (uint32_t)offset)
			low = middle + 1;
		else
			high = middle;
	}
	return CLAMP((int64_t)low + 1 + script->lines_before, 0, INT32_MAX);
}

static uint64_t scope_slot(uint64_t scope, uint64_t index)
{
	return v8_field(scope, 8 + 8 * index);
}

// A compiled function has these in its scope's description, after the names and kinds of its
// variables: its own name, that name's slot, a name that was inferred from an assignment, and
// where it starts. From V8 12.8 the last stands before the variables.
static char *read_name(const V8 *v8, uint64_t scope, int32_t *start)
{
	enum { VARIABLE_COUNT = 2, EARLY_START = 3, MOST_IN_LIST = 74 };
	uint64_t count = (uint32_t)v8_number(scope_slot(scope, VARIABLE_COUNT));
	uint64_t at = v8->layout->scope_variables + (count > MOST_IN_LIST ? 1 : count) + count;

	*start = -1;
	if (v8_type(scope) != v8->layout->type_scope)
		return v8_read_text(scope);
	*start = v8_number(scope_slot(
		scope, v8->layout->scope_variables > EARLY_START ? EARLY_START : at + 3));
	g_autofree char *name = v8_read_text(scope_slot(scope, at));
	return name && *name ? g_steal_pointer(&name) : v8_read_text(scope_slot(scope, at + 2));
}

uint64_t v8_function_fingerprint(const V8 *v8, uint64_t function)
{
	static struct heap_stack room;

	return v8_fingerprint(v8->layout, &room, function);
}

// Functions are told apart by name, so one without a name gets its place.
bool v8_function_pack(V8 *v8, uint64_t function, int32_t offset, GByteArray *packed)
{
	const struct v8_layout *layout = v8->layout;
	const V8Script *script = find_script(v8, v8_field(function, layout->function_script));
	bool is_whole_script = !v8_number(v8_field(function, layout->function_flags));
	int32_t start = 0;

	if (!script || v8_type(function) != layout->type_function)
		return false;
	g_autofree char *name =
		is_whole_script ? NULL :
				  read_name(v8, v8_field(function, layout->function_name), &start);
	uint32_t first_line = line_of(script, start);
	g_autofree char *place = g_strdup_printf("(anonymous %s:%u)", text_basename(script->file),
						 first_line);
	code_object_pack(&(CodeObject){ name && *name ? name : place, script->file,
					.first_line = first_line,
					.line = line_of(script, offset) ?: first_line },
			 packed);
	return true;
}
