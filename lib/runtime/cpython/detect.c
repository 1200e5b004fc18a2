#include "runtime/cpython/cpython.h"
#include "runtime/exports.h"
#include "runtimes/dispatch.h"

#define FIRST_MINOR 10
#define FIRST_WITH_OFFSETS 13

// From each version's headers, for 64 bits.
static const struct python_layout fixed_layouts[] = {
	{ .minor = 10,
	  .interpreter_threads = 8,
	  .state_thread = 176,
	  .state_frame = 24,
	  .state_cframe = 48,
	  .cframe_previous = 8,
	  .frame_previous = 24,
	  .frame_code = 32,
	  .frame_place = 96,
	  .code_name = 112,
	  .code_file = 104,
	  .code_first_line = 40,
	  .code_lines = 120,
	  .text_start = 48 },
	{ .minor = 11,
	  .interpreter_threads = 16,
	  .state_thread = 152,
	  .state_context = 224,
	  .state_cframe = 56,
	  .cframe_frame = 8,
	  .cframe_previous = 16,
	  .frame_previous = 48,
	  .frame_code = 32,
	  .frame_place = 56,
	  .frame_mark = 68,
	  .code_name = 128,
	  .code_file = 112,
	  .code_first_line = 72,
	  .code_lines = 136,
	  .code_start = 184,
	  .text_start = 48 },
	{ .minor = 12,
	  .interpreter_threads = 72,
	  .state_thread = 136,
	  .state_context = 208,
	  .state_cframe = 56,
	  .frame_previous = 8,
	  .frame_place = 56,
	  .frame_mark = 70,
	  .code_name = 128,
	  .code_file = 112,
	  .code_first_line = 68,
	  .code_lines = 136,
	  .code_start = 192,
	  .text_start = 40 },
};

// From 3.13 the runtime starts with _Py_DebugOffsets, a table of offsets in 64-bit words. Its own
// layout is fixed for a minor version. These are the words that vary.
typedef struct {
	int thread, thread_id, frame, code, text_start;
	uint32_t context; // in bytes, from the headers: the table lacks it
} OffsetWords;

static const OffsetWords offset_words[] = {
	{ 19, 24, 28, 34, 70, 208 }, // 3.13
	{ 22, 27, 31, 39, 80, 208 }, // 3.14
	{ 22, 30, 39, 47, 92, 232 }, // 3.15
};

// From the tag that names its bytecode files, such as "cpython-311". 0 if there are several.
static uint32_t minor_of_tag(const Image *image)
{
	uint32_t found = 0;

	for (Bytes rest = constants_of(image); (rest = bytes_after_text(rest, "cpython-3")).size;) {
		uint32_t minor = bytes_take_decimal(&rest);
		if (!minor || minor > 99 || bytes_take(&rest))
			continue;
		if (found && found != minor)
			return 0;
		found = minor;
	}
	return found;
}

// As PY_VERSION_HEX has it, or 0. A program that embeds CPython need not export anything.
static uint32_t find_version(const Image *image, Bytes runtime)
{
	if (runtime.size >= 16 && !memcmp(runtime.data, "xdebugpy", 8))
		return bytes_u32(runtime, 8);
	uint64_t address = export_address(image, "Py_Version");
	return (address ? image_u32(image, address) : 0) ?: 3 << 24 | minor_of_tag(image) << 16;
}

static uint32_t word(Bytes offsets, int index)
{
	return bytes_u32(offsets, index * sizeof(uint64_t));
}

static struct python_layout read_offsets(Bytes offsets, uint32_t minor)
{
	const OffsetWords *words = &offset_words[minor - FIRST_WITH_OFFSETS];

	return (struct python_layout){ .minor = minor,
				       .interpreter_next = word(offsets, 8),
				       .interpreter_threads = word(offsets, 9),
				       .state_frame = word(offsets, words->thread + 4),
				       .state_thread = word(offsets, words->thread_id),
				       .state_context = words->context,
				       .frame_previous = word(offsets, words->frame + 1),
				       .frame_code = word(offsets, words->frame + 2),
				       .frame_place = word(offsets, words->frame + 3),
				       .frame_mark = word(offsets, words->frame + 5),
				       .code_file = word(offsets, words->code + 1),
				       .code_name = word(offsets, words->code + 3),
				       .code_lines = word(offsets, words->code + 4),
				       .code_first_line = word(offsets, words->code + 5),
				       .code_start = word(offsets, words->code + 9),
				       .text_start = word(offsets, words->text_start) };
}

// The walker reads only the start of each struct. A table of another shape fails this too.
static bool is_readable(const struct python_layout *layout)
{
	return layout->state_frame < layout->state_thread &&
	       layout->state_thread < PYTHON_STATE_BYTES &&
	       layout->frame_previous < layout->frame_place &&
	       layout->frame_code < layout->frame_place &&
	       layout->frame_place < layout->frame_mark &&
	       layout->frame_mark < PYTHON_FRAME_BYTES && layout->code_file < layout->code_name &&
	       layout->code_name < layout->code_lines && layout->code_lines < PYTHON_OBJECT_BYTES &&
	       layout->code_lines < layout->code_start;
}

static struct python_layout find_layout(uint32_t version, Bytes runtime)
{
	enum { FREE_THREADED = 2 };
	uint32_t minor = version >> 24 == 3 ? version >> 16 & 0xff : 0;

	if (minor - FIRST_MINOR < G_N_ELEMENTS(fixed_layouts))
		return fixed_layouts[minor - FIRST_MINOR];
	if (minor - FIRST_WITH_OFFSETS >= G_N_ELEMENTS(offset_words) ||
	    word(runtime, FREE_THREADED))
		return (struct python_layout){};
	struct python_layout layout = read_offsets(runtime, minor);
	return is_readable(&layout) ? layout : (struct python_layout){};
}

// Where the runtime points to its newest interpreter.
static uint32_t root_offset(uint32_t minor, Bytes runtime)
{
	return minor >= FIRST_WITH_OFFSETS ? word(runtime, 5) : minor == 10 ? 32 : 40;
}

// Since 3.10 the runtime has a section to itself, which stripping leaves.
bool cpython_detect(const Image *image, struct interpreter *found)
{
	GElf_Shdr section;
	uint64_t address = image_section(image, ".PyRuntime", &section) ? section.sh_addr : 0;

	if (!address && !export_address(image, "PyEval_EvalCode"))
		return false;
	address = address ?: export_address(image, "_PyRuntime");
	if (!address)
		return true;
	Bytes runtime = image_rest(image, address);
	struct python_layout *layout = PYTHON_LAYOUT(found);
	*layout = find_layout(find_version(image, runtime), runtime);
	found->walker = layout->minor ? WALKER_CPYTHON : 0;
	found->root = address + root_offset(layout->minor, runtime);
	return true;
}
