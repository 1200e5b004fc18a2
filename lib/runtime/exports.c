#include "runtime/exports.h"

// Every large file is asked for each runtime's names, and nearly none has them. A search of the
// strings says so much sooner than one of the symbols.
void symbols_each(const Image *image, const char *table, const char *prefix, SymbolVisitor *visit,
		  void *context)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data = elf_getdata(image_section(image, table, &header), NULL);
	Bytes names = data ? image_section_bytes(image, elf_getscn(image->elf, header.sh_link)) :
			     (Bytes){};

	if (!bytes_after_text(names, prefix).size)
		return;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		Bytes name = bytes_from(names, symbol.st_name);
		if (symbol.st_shndx != SHN_UNDEF && name.size > strlen(prefix) &&
		    !memcmp(name.data, prefix, strlen(prefix)) && bytes_string(name, 0))
			visit(bytes_string(name, strlen(prefix)), &symbol, context);
	}
}

static void take_exact(const char *rest, const GElf_Sym *symbol, void *found)
{
	if (!*rest)
		*(GElf_Sym *)found = *symbol;
}

GElf_Sym symbols_find(const Image *image, const char *table, const char *name)
{
	GElf_Sym found = {};

	symbols_each(image, table, name, take_exact, &found);
	return found;
}

Bytes constants_of(const Image *image)
{
	GElf_Shdr section;

	if (!image_section(image, ".rodata", &section))
		return (Bytes){};
	Bytes rest = image_rest(image, section.sh_addr);
	return (Bytes){ rest.data, MIN(rest.size, section.sh_size) };
}

Bytes bytes_after_text(Bytes bytes, const char *text)
{
	const uint8_t *at = bytes.size ? memmem(bytes.data, bytes.size, text, strlen(text)) : NULL;

	return at ? bytes_from(bytes, at - bytes.data + strlen(text)) : (Bytes){};
}

uint32_t bytes_take_decimal(Bytes *bytes)
{
	uint32_t number = 0;

	while (bytes->size && g_ascii_isdigit(bytes->data[0]))
		number = 10 * number + bytes_take(bytes) - '0';
	return number;
}
