#include "runtime/detect.h"

#include "base/intern.h"
#include "runtime/bytes.h"

static Bytes bytes_at(const Image *image, uint64_t address)
{
	Bytes bytes = {};

	bytes.data = image_bytes(image, address, &bytes.size);
	return bytes.data ? bytes : (Bytes){};
}

static uint64_t find_export(const Image *image, const char *name)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = image_section(image, ".dynsym", &header) ?:
				   image_section(image, ".symtab", &header);
	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    !g_strcmp0(elf_strptr(image->elf, header.sh_link, symbol.st_name), name))
			return symbol.st_value;
	return 0;
}

// From each version's headers, for 64 bits and with the GIL.
static const struct python_layout layouts[] = {
	{ .minor = 10,
	  .interpreter_at = 40,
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
	  .interpreter_at = 48,
	  .interpreter_threads = 16,
	  .state_thread = 152,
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
	  .interpreter_at = 48,
	  .interpreter_threads = 72,
	  .state_thread = 136,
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
	{ .minor = 13,
	  .state_thread = 152,
	  .state_frame = 72,
	  .frame_previous = 8,
	  .frame_place = 56,
	  .frame_mark = 70,
	  .code_name = 128,
	  .code_file = 112,
	  .code_first_line = 68,
	  .code_lines = 136,
	  .code_start = 200,
	  .text_start = 40 },
	{ .minor = 14,
	  .state_thread = 152,
	  .state_frame = 72,
	  .frame_previous = 8,
	  .frame_place = 56,
	  .frame_mark = 74,
	  .code_name = 128,
	  .code_file = 112,
	  .code_first_line = 68,
	  .code_lines = 136,
	  .code_start = 208,
	  .text_start = 40 },
};

// 3.10 has no number to read, but is the first with this function.
static uint32_t python_minor(const Image *image)
{
	uint64_t version = find_export(image, "Py_Version");
	uint32_t number = bytes_u32(bytes_at(image, version), 0);

	if (!version)
		return find_export(image, "PyAIter_Check") ? 10 : 0;
	return number >> 24 == 3 ? number >> 16 & 0xff : 0;
}

bool detect_python(const Image *image, uint64_t code_offset, struct python_layout *layout)
{
	// From 3.13 the runtime starts with the offsets that can move in a patch release.
	enum { FREE_THREADED = 16, INTERPRETERS_HEAD = 40, THREADS_HEAD = 72, MAIN_AFTER_HEAD = 8 };
	uint64_t runtime = find_export(image, "_PyRuntime"), code_address;
	uint32_t minor = python_minor(image);
	Bytes offsets = bytes_at(image, runtime);

	if (!runtime || !find_export(image, "_PyEval_EvalFrameDefault") ||
	    !image_address(image, code_offset, &code_address))
		return false;
	*layout = (struct python_layout){};
	if (minor - layouts[0].minor >= G_N_ELEMENTS(layouts) ||
	    (minor >= 13 && bytes_u64(offsets, FREE_THREADED)))
		return true;
	*layout = layouts[minor - layouts[0].minor];
	if (minor >= 13) {
		layout->interpreter_at = bytes_u64(offsets, INTERPRETERS_HEAD) + MAIN_AFTER_HEAD;
		layout->interpreter_threads = bytes_u32(offsets, THREADS_HEAD);
	}
	layout->interpreter_at += runtime - code_address;
	return true;
}
