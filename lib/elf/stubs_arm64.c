#include "elf/stubs.h"

#include "arch/arm64/words.h"
#include "elf/plt.h"

#include <dwarf.h>

#define MOVE_SIGRETURN_TO_X8 0xd2801168
#define SVC 0xd4000001
#define BTI_C 0xd503245f
#define PUSH_X16_AND_X30 0xa9bf7bf0
#define PLT_HEAD_BYTES 32
#define MAX_ENTRY_WORDS 6
// In the kernel's rt_sigframe, which holds them in DWARF's order.
#define SIGFRAME_REGISTERS 312

// A handler returns to the first of its two instructions, and so is looked up just before that.
static bool is_signal_return(const Image *image, uint64_t address)
{
	uint64_t start = (address + 1) & ~3ULL;

	for (int back = 0; back < 2; back++, start -= WORD_BYTES)
		if (image_u32(image, start) == MOVE_SIGRETURN_TO_X8 &&
		    image_u32(image, start + WORD_BYTES) == SVC)
			return true;
	return false;
}

static Rule signal_rule(void)
{
	Rule rule = { RULE_SIGNAL, 1, REG_COUNT, { { 0, DW_OP_bregx, REG_SP } } };

	for (int reg = 0; reg < REG_COUNT; reg++)
		rule.saved[reg] = (Saved){ SIGFRAME_REGISTERS + 8 * reg, reg, REG_CFA, true };
	return rule;
}

// Only the table's head, for lazy binding, pushes anything.
static int plt_depth(const Image *image, uint64_t address, const GElf_Shdr *plt)
{
	uint64_t push = plt->sh_addr + (image_u32(image, plt->sh_addr) == BTI_C ? WORD_BYTES : 0);

	return image_u32(image, push) == PUSH_X16_AND_X30 && address >= push + WORD_BYTES &&
			       address < plt->sh_addr + PLT_HEAD_BYTES ?
		       16 :
		       0;
}

bool stub_rule(const Image *image, uint64_t address, Rule *rule)
{
	GElf_Shdr plt;

	if (is_signal_return(image, address))
		*rule = signal_rule();
	else if (in_plt(image, address, &plt))
		*rule = rule_plain(REG_SP, plt_depth(image, address, &plt));
	else
		return false;
	return true;
}

// An entry finds its slot with `adrp x16` and `ldr x17`.
char *stub_name(const Image *image, uint64_t address)
{
	uint64_t at = (address & ~3ULL) + (image_u32(image, address) == BTI_C ? WORD_BYTES : 0);
	GElf_Shdr plt;

	if (image->header.e_machine != EM_AARCH64 || !in_plt(image, address, &plt))
		return NULL;
	for (int back = 0; back < MAX_ENTRY_WORDS && at >= plt.sh_addr; back++, at -= WORD_BYTES) {
		uint32_t page = image_u32(image, at), load = image_u32(image, at + WORD_BYTES);
		if ((page & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211)
			return plt_name(image, (at & ~0xfffULL) + address_field(page) * 4096 +
						       8ULL * field(load, 10, 12));
	}
	return NULL;
}
