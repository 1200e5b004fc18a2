#include "elf/stubs.h"

#include "elf/plt.h"

#include <string.h>

#define PLT_ENTRY_BYTES 16
// crtstuff has four small functions in a row; its constructor is the last of them.
#define CRTSTUFF_BEFORE_CONSTRUCTOR 0xc0
#define CRTSTUFF_CONSTRUCTOR_BYTES 16
#define CRTSTUFF_DESTRUCTOR_BYTES 0x40

#define PUSH_BP 0x55
#define POP_BP 0x5d
#define RETURN 0xc3

static uint64_t after_endbr(const Image *image, uint64_t address)
{
	return address + (HAS_CODE(image, address, "\xf3\x0f\x1e\xfa") ? 4 : 0);
}

// Only lazy binding pushes: the entry its index, and then the table's head one word more.
static int plt_depth(const Image *image, uint64_t address, const GElf_Shdr *plt)
{
	uint64_t entry = address - (address - plt->sh_addr) % PLT_ENTRY_BYTES;

	if (entry == plt->sh_addr && HAS_CODE(image, entry, "\xff\x35"))
		return address == entry ? 1 : 2;
	for (uint64_t at = entry; at + 5 <= address; at++)
		if ((at == after_endbr(image, entry) || at == entry + 6) &&
		    HAS_CODE(image, at, "\x68"))
			return 1;
	return 0;
}

// _init and _fini move the stack pointer by one word with their first instruction.
static int init_depth(const Image *image, uint64_t address, const GElf_Shdr *section)
{
	return address > after_endbr(image, section->sh_addr) &&
	       address < section->sh_addr + section->sh_size - 1;
}

// With RELA the array holds zeroes and the relocation the address.
static uint64_t relocated_word(const Image *image, uint64_t address)
{
	GElf_Shdr header;
	GElf_Rela rela;
	uint64_t word = 0;
	size_t size = 0;
	const uint8_t *bytes = image_bytes(image, address, &size);

	if (bytes && size >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	Elf_Data *data = word ? NULL :
				elf_getdata(image_section(image, ".rela.dyn", &header), NULL);
	for (int i = 0; data && gelf_getrela(data, i, &rela); i++)
		if (rela.r_offset == address && GELF_R_TYPE(rela.r_info) == R_X86_64_RELATIVE)
			return rela.r_addend;
	return word;
}

// Constructors with a priority come first, so crtstuff's is known by its code.
static uint64_t find_in_array(const Image *image, const char *name, const char *opening)
{
	GElf_Shdr array;

	if (!image_section(image, name, &array))
		return 0;
	for (uint64_t at = 0; at < MIN(array.sh_size, 64); at += 8) {
		uint64_t function = relocated_word(image, array.sh_addr + at);
		if (image_has_code(image, after_endbr(image, function), opening, strlen(opening)))
			return function;
	}
	return 0;
}

// Only the destructor has a frame, from its `push %rbp` to its `pop %rbp; ret`.
static int destructor_depth(const Image *image, uint64_t start, uint64_t address)
{
	enum { TEST_AND_JUMP_BYTES = 9 };
	uint64_t push = after_endbr(image, start) + TEST_AND_JUMP_BYTES;

	if (address <= push || !image_has_code(image, push, (char[]){ PUSH_BP }, 1))
		return 0;
	for (uint64_t at = push; at < address; at++)
		if (image_has_code(image, at, (char[]){ POP_BP, (char)RETURN }, 2))
			return 0;
	return 1;
}

// Returns the words on the stack above the return address, or -1 outside crtstuff.
static int crtstuff_depth(const Image *image, uint64_t address)
{
	uint64_t constructor = find_in_array(image, ".init_array", "\xe9");
	uint64_t destructor = find_in_array(image, ".fini_array", "\x80\x3d");

	if (!constructor || constructor - destructor > CRTSTUFF_DESTRUCTOR_BYTES ||
	    address + CRTSTUFF_BEFORE_CONSTRUCTOR < constructor ||
	    address >= constructor + CRTSTUFF_CONSTRUCTOR_BYTES)
		return -1;
	return address >= destructor && address < constructor ?
		       destructor_depth(image, destructor, address) :
		       0;
}

bool stub_rule(const Image *image, uint64_t address, Rule *rule)
{
	GElf_Shdr section;
	int depth;

	if (in_plt(image, address, &section))
		depth = plt_depth(image, address, &section);
	else if (in_section(image, ".init", address, &section) ||
		 in_section(image, ".fini", address, &section))
		depth = init_depth(image, address, &section);
	else
		depth = crtstuff_depth(image, address);

	if (depth >= 0)
		*rule = rule_plain(REG_SP, 8 + 8 * depth);
	return depth >= 0;
}

// Samples land on the jump through the entry's slot, or on the endbr64 before it.
char *stub_name(const Image *image, uint64_t address)
{
	enum { JUMP_BYTES = 6 };
	GElf_Shdr plt;

	if (image->header.e_machine != EM_X86_64 || !in_plt(image, address, &plt))
		return NULL;
	uint64_t jump = after_endbr(image, address);
	jump += HAS_CODE(image, jump, "\xf2");
	size_t size = 0;
	const uint8_t *code = image_bytes(image, jump, &size);
	if (!code || size < JUMP_BYTES || !HAS_CODE(image, jump, "\xff\x25"))
		return NULL;

	int32_t distance;
	memcpy(&distance, code + 2, sizeof(distance));
	return plt_name(image, jump + JUMP_BYTES + distance);
}
