#include "base/text.h"
#include "runtime/exports.h"
#include "runtime/v8/v8.h"
#include "runtimes/dispatch.h"

// Those of Node 20 and Node 26.
#define FIRST_VERSION 1103
#define LAST_VERSION 1406

#define FIELD(name) offsetof(struct v8_layout, name)

// V8 exports a constant for many fields, whose name ends in the field's type.
static const struct {
	size_t field;
	const char *names;
} constants[] = {
	{ FIELD(closure_function), "class_JSFunction__shared__*" },
	{ FIELD(function_script), "class_SharedFunctionInfo__script*" },
	{ FIELD(function_flags), "class_SharedFunctionInfo__flags__*" },
	{ FIELD(function_name), "class_SharedFunctionInfo__name_or_scope_info__*" },
	{ FIELD(scope_variables), "scopeinfo_idx_first_vars" },
	{ FIELD(code_data), "class_Code__deoptimization_data__*" },
	{ FIELD(code_positions), "class_Code__source_position_table__*" },
	{ FIELD(code_stream), "class_Code__instruction_stream__*" },
	{ FIELD(code_start), "class_Code__instruction_start__*" },
	{ FIELD(code_flags), "class_Code__flags__*" },
	{ FIELD(code_bytes), "class_Code__instruction_size__*" },
	{ FIELD(baseline_kind), "CodeKindBaseline" },
	{ FIELD(bytecode_start), "class_BytecodeArray__data__*" },
	{ FIELD(optimized_literals), "DeoptimizationDataLiteralArrayIndex" },
	{ FIELD(optimized_function), "DeoptimizationData*SharedFunctionInfo*Index" },
	{ FIELD(optimized_inlinings), "DeoptimizationDataInliningPositionsIndex" },
	{ FIELD(type_code), "type_Code__CODE_TYPE" },
	{ FIELD(type_script), "type_Script__SCRIPT_TYPE" },
	{ FIELD(type_function), "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" },
	{ FIELD(type_scope), "type_ScopeInfo__SCOPE_INFO_TYPE" },
	{ FIELD(type_bytecode), "type_BytecodeArray__BYTECODE_ARRAY_TYPE" },
};

// For those of which some versions export nothing.
static const struct v8_layout unexported = { .function_data = 8,
					     .code_data = 8,
					     .code_positions = 16,
					     .code_stream = 32,
					     .code_start = 40,
					     .code_flags = 48,
					     .code_bytes = 56 };

typedef struct {
	const Image *image;
	struct v8_layout *layout;
	bool has_wide_pointers;
} Search;

static uint16_t *field_of(struct v8_layout *layout, size_t index)
{
	return (uint16_t *)((char *)layout + constants[index].field);
}

static void take_constant(const char *name, const GElf_Sym *symbol, void *context)
{
	Search *search = context;
	uint32_t value = image_u32(search->image, symbol->st_value);

	if (g_str_has_prefix(name, "class_FixedArray__data__"))
		search->has_wide_pointers = value == 16;
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		if (text_matches_glob(constants[i].names, name))
			*field_of(search->layout, i) = value;
}

static bool read_layout(const Image *image, struct v8_layout *layout)
{
	Search search = { image, layout };

	*layout = unexported;
	symbols_each(image, ".dynsym", "v8dbg_", take_constant, &search);
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		if (!*field_of(layout, i))
			return false;
	return search.has_wide_pointers && layout->function_flags + 8 <= V8_FUNCTION_BYTES;
}

// Without it, the first compiler's code has no lines.
static void find_opcode_sizes(const Image *image, struct interpreter *found)
{
	static const char name[] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
	GElf_Sym sizes = symbols_find(image, ".dynsym", name);

	if (!sizes.st_value)
		sizes = symbols_find(image, ".symtab", name);
	V8_LAYOUT(found)->opcode_count = sizes.st_size / 3;
	V8_LAYOUT(found)->opcode_sizes_offset = (int32_t)(sizes.st_value - found->root);
}

bool v8_detect(const Image *image, struct interpreter *found)
{
	GElf_Shdr text;

	found->root = export_address(image, "_ZN2v88internal7Version6major_E");
	if (!found->root)
		return false;
	uint32_t version = 100 * image_u32(image, found->root) +
			   image_u32(image,
				     export_address(image, "_ZN2v88internal7Version6minor_E"));
	if (version < FIRST_VERSION || version > LAST_VERSION ||
	    !read_layout(image, V8_LAYOUT(found)) || !image_section(image, ".text", &text))
		return true;
	V8_LAYOUT(found)->version = version;
	find_opcode_sizes(image, found);
	found->walker = WALKER_V8;
	found->loop_offset = (int32_t)(text.sh_addr - found->root);
	found->loop_bytes = text.sh_size;
	return true;
}
