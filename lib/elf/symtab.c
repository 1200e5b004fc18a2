#include "elf/symtab.h"

#include "base/intern.h"

#include <string.h>

// Assembly can have entry points inside a function; look this far back for the one around.
#define MAX_NESTED 8

struct Symtab {
	GArray *symbols; // sorted, one for each address
	GArray *others;	 // sorted
};

Symtab *symtab_new(void)
{
	return g_memdup2(&(Symtab){ array_new(Symbol), array_new(Symbol) }, sizeof(Symtab));
}

void symtab_free(Symtab *symtab)
{
	g_array_unref(symtab->symbols);
	g_array_unref(symtab->others);
	g_free(symtab);
}

// `read` before `__read` before `__GI___libc_read`.
static int rank_of(const GElf_Sym *symbol, const char *name)
{
	size_t underscores = g_str_has_prefix(name, "_Z") ? 0 : MIN(strspn(name, "_"), 3);
	bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	// Old versions of a function have a single @, and can have misleading names (cfree).
	const char *at = strchr(name, '@');

	return (!symbol->st_size << 20) + (is_local << 19) + ((at && at[1] != '@') << 18) +
	       (int)(underscores << 16) + (int)MIN(strcspn(name, "@"), 0xffff);
}

static bool is_function(const Image *image, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF)
		return false;
	// An IFUNC's address is its resolver's, not that of the function it names.
	return type == STT_FUNC ||
	       (type == STT_NOTYPE &&
		gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &section) &&
		section.sh_flags & SHF_EXECINSTR);
}

static void add_section(Symtab *symtab, const Image *image, Elf_Scn *section, size_t names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = is_function(image, &entry) ?
					   elf_strptr(image->elf, names, entry.st_name) :
					   NULL;
		// On arm64, $x and $d only mark where code and data begin.
		if (!name || !*name || (*name == '$' && GELF_ST_TYPE(entry.st_info) == STT_NOTYPE))
			continue;
		Symbol symbol = { entry.st_value, entry.st_size, name, rank_of(&entry, name),
				  GELF_ST_BIND(entry.st_info) };
		g_array_append_val(symtab->symbols, symbol);
	}
}

static int by_address(const void *left, const void *right)
{
	const Symbol *a = left, *b = right;
	return COMPARE(a->address, b->address)	 ?:
		       COMPARE(a->rank, b->rank) ?:
						   strcmp(a->name, b->name);
}

void symtab_add(Symtab *symtab, const Image *image)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_section(symtab, image, section, header.sh_link);

	g_array_append_vals(symtab->symbols, symtab->others->data, symtab->others->len);
	g_array_set_size(symtab->others, 0);
	g_array_sort(symtab->symbols, by_address);
	Symbol *symbols = (Symbol *)symtab->symbols->data;
	guint kept = 0;
	for (guint i = 0; i < symtab->symbols->len; i++)
		if (!kept || symbols[kept - 1].address != symbols[i].address)
			symbols[kept++] = symbols[i];
		else if (strcmp(symbols[kept - 1].name, symbols[i].name) != 0)
			g_array_append_val(symtab->others, symbols[i]);
	g_array_set_size(symtab->symbols, kept);
}

const Symbol *symtab_find(const Symtab *symtab, uint64_t address, uint64_t function_start)
{
	const Symbol *symbols = (const Symbol *)symtab->symbols->data;
	size_t after = count_up_to(symtab->symbols, offsetof(Symbol, address), address);

	for (size_t i = after; i > 0 && after - i < MAX_NESTED; i--) {
		const Symbol *symbol = &symbols[i - 1];
		if (symbol->size ? address - symbol->address < symbol->size :
				   symbol->address == function_start)
			return symbol;
	}
	return NULL;
}

const Symbol *symtab_others(const Symtab *symtab, const Symbol *symbol, size_t *count)
{
	const Symbol *others = (const Symbol *)symtab->others->data;
	size_t end = count_up_to(symtab->others, offsetof(Symbol, address), symbol->address);
	size_t first = end;

	while (first && others[first - 1].address == symbol->address)
		first--;
	*count = end - first;
	return *count ? others + first : NULL;
}
