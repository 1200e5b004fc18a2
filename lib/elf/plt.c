#include "elf/plt.h"

bool in_section(const Image *image, const char *name, uint64_t address, GElf_Shdr *header)
{
	return image_section(image, name, header) && address - header->sh_addr < header->sh_size;
}

bool in_plt(const Image *image, uint64_t address, GElf_Shdr *header)
{
	return in_section(image, ".plt", address, header) ||
	       in_section(image, ".plt.sec", address, header) ||
	       in_section(image, ".plt.got", address, header) ||
	       in_section(image, ".iplt", address, header);
}

static const char *symbol_of_slot(const Image *image, const char *table, uint64_t slot)
{
	GElf_Shdr header, symbols_header;
	GElf_Rela rela;
	GElf_Sym symbol;
	Elf_Data *data = elf_getdata(image_section(image, table, &header), NULL);

	for (int i = 0; data && gelf_getrela(data, i, &rela); i++) {
		if (rela.r_offset != slot)
			continue;
		Elf_Scn *symbols = elf_getscn(image->elf, header.sh_link);
		if (gelf_getshdr(symbols, &symbols_header) &&
		    gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(rela.r_info), &symbol))
			return elf_strptr(image->elf, symbols_header.sh_link, symbol.st_name);
	}
	return NULL;
}

char *plt_name(const Image *image, uint64_t slot)
{
	const char *name = symbol_of_slot(image, ".rela.plt", slot) ?:
				   symbol_of_slot(image, ".rela.dyn", slot);
	return name && *name ? g_strconcat(name, "@plt", NULL) : NULL;
}
