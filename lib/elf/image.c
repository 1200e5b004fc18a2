#include "elf/image.h"

#include "base/fd.h"
#include "base/intern.h"
#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

// Longer than any that we ask for.
#define MAX_SECTION_NAME 32
#define MAX_BUILD_ID_BYTES 64
#define COMPRESSED_WITH_ZSTD 2

char *hex_string(const void *bytes, size_t size)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
	return g_string_free(text, FALSE);
}

// The first of each name that has contents.
static void index_sections(Image *image)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		char *name = elf_strptr(image->elf, names, header.sh_name);
		if (name && strnlen(name, MAX_SECTION_NAME) < MAX_SECTION_NAME &&
		    !g_hash_table_contains(image->sections, name))
			g_hash_table_insert(image->sections, g_strdup(name), section);
	}
}

static Image *parse(Image *opened, GError **err)
{
	g_autoptr(Image) image = opened;
	size_t count = 0;

	image->segments = array_new(GElf_Phdr);
	image->sections = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	image->unpacked = g_ptr_array_new_with_free_func(g_free);
	if (!image->elf || elf_kind(image->elf) != ELF_K_ELF ||
	    !gelf_getehdr(image->elf, &image->header))
		return fail_null(err, ERROR_FAILED, "it is not an ELF file");
	index_sections(image);
	elf_getphdrnum(image->elf, &count);
	GElf_Phdr segment;
	for (size_t i = 0; i < count && gelf_getphdr(image->elf, (int)i, &segment); i++)
		if (segment.p_type == PT_LOAD || segment.p_type == PT_GNU_EH_FRAME)
			g_array_append_val(image->segments, segment);

	const void *id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);
	image->build_id = hex_string(id, CLAMP(size, 0, MAX_BUILD_ID_BYTES));
	return g_steal_pointer(&image);
}

// Which of the two libdw reads depends on its version.
static void set_contents(Elf_Scn *section, Bytes contents)
{
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);

	if (!raw || !data)
		return;
	raw->d_buf = data->d_buf = (void *)contents.data;
	raw->d_size = data->d_size = contents.size;
}

Image *image_open(int fd, GError **err)
{
	Image *image = g_new0(Image, 1);

	elf_version(EV_CURRENT);
	image->fd = fd;
	image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	return parse(image, err);
}

Image *image_from_memory(void *memory, size_t size, GError **err)
{
	Image *image = g_new0(Image, 1);

	elf_version(EV_CURRENT);
	image->fd = -1;
	image->memory = memory;
	image->elf = elf_memory(memory, size);
	return parse(image, err);
}

Image *image_of_sections(const char *const *names, const Bytes *contents, size_t count)
{
	// The null section, the given ones, and the one with their names.
	size_t texts_at = sizeof(Elf64_Ehdr) + (count + 2) * sizeof(Elf64_Shdr);
	size_t text_bytes = (count + 1) * MAX_SECTION_NAME;
	Elf64_Ehdr *header = g_malloc0(texts_at + text_bytes);
	Elf64_Shdr *sections = (Elf64_Shdr *)(header + 1);

	*header = (Elf64_Ehdr){ ELFMAG "\2\1\1",
				ET_DYN,
				.e_version = EV_CURRENT,
				.e_shoff = sizeof(*header),
				.e_shentsize = sizeof(*sections),
				.e_shnum = count + 2,
				.e_shstrndx = count + 1 };
	for (size_t i = 1; i <= count; i++) {
		sections[i] = (Elf64_Shdr){ i * MAX_SECTION_NAME, SHT_PROGBITS, .sh_size = 1 };
		g_strlcpy((char *)header + texts_at + sections[i].sh_name, names[i - 1],
			  MAX_SECTION_NAME);
	}
	sections[count + 1] = (Elf64_Shdr){ 0, SHT_STRTAB, .sh_offset = texts_at,
					    .sh_size = text_bytes };

	Image *image = image_from_memory(header, texts_at + text_bytes, NULL);
	for (size_t i = 0; image && i < count; i++)
		set_contents(elf_getscn(image->elf, i + 1), contents[i]);
	return image;
}

void image_close_descriptor(Image *image)
{
	elf_cntl(image->elf, ELF_C_FDREAD);
	fd_clear(&image->fd);
}

// Where libelf cannot map a file it reads it to the heap, whose pages would be lost.
static bool can_be_mapped(int fd, size_t size)
{
	void *trial = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	return trial != MAP_FAILED && !munmap(trial, size);
}

void image_release_pages(const Image *image)
{
	size_t size = 0;
	char *file = elf_rawfile(image->elf, &size);

	if (file && can_be_mapped(image->fd, size))
		madvise(file, size, MADV_DONTNEED);
}

void image_free(Image *image)
{
	elf_end(image->elf);
	fd_clear(&image->fd);
	g_array_unref(image->segments);
	g_hash_table_unref(image->sections);
	g_ptr_array_unref(image->unpacked);
	g_free(image->build_id);
	g_free(image->memory);
	g_free(image);
}

bool image_address(const Image *image, uint64_t offset, uint64_t *address)
{
	array_each(const GElf_Phdr, segment, image->segments) {
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static const GElf_Phdr *segment_at(const Image *image, uint64_t address)
{
	array_each(const GElf_Phdr, segment, image->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

bool image_offset(const Image *image, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = segment_at(image, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment;
}

const uint8_t *image_bytes(const Image *image, uint64_t address, size_t *size)
{
	const GElf_Phdr *segment = segment_at(image, address);
	size_t file_size = 0;
	const char *file = elf_rawfile(image->elf, &file_size);
	if (!segment || !file)
		return NULL;

	uint64_t into = address - segment->p_vaddr, offset = into + segment->p_offset;
	if (offset >= file_size)
		return NULL;
	*size = MIN(segment->p_filesz - into, file_size - offset);
	return (const uint8_t *)file + offset;
}

bool image_has_code(const Image *image, uint64_t address, const char *code, size_t length)
{
	size_t size = 0;
	const uint8_t *bytes = image_bytes(image, address, &size);
	return bytes && size >= length && !memcmp(bytes, code, length);
}

Elf_Scn *image_section(const Image *image, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = g_hash_table_lookup(image->sections, name);

	return section && gelf_getshdr(section, header) ? section : NULL;
}

// libelf knows zstd only from 0.189, and only if it was built so.
static void unpack_zstd(const Image *image, Elf_Scn *section)
{
	size_t skip = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr packing;
	GElf_Shdr header;

	if (!gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_WITH_ZSTD ||
	    !gelf_getshdr(section, &header))
		return;
	Elf_Data *raw = elf_rawdata(section, NULL);
	if (!raw || raw->d_size < skip)
		return;
	g_autofree void *plain = g_malloc(packing.ch_size);
	if (ZSTD_decompress(plain, packing.ch_size, (char *)raw->d_buf + skip,
			    raw->d_size - skip) != packing.ch_size)
		return;
	set_contents(section, (Bytes){ plain, packing.ch_size });
	header.sh_size = packing.ch_size;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	g_ptr_array_add(image->unpacked, g_steal_pointer(&plain));
}

static const char *section_name(const Image *image, Elf_Scn *section)
{
	GElf_Shdr header;
	size_t names;

	if (!gelf_getshdr(section, &header) || elf_getshdrstrndx(image->elf, &names))
		return "";
	return elf_strptr(image->elf, names, header.sh_name) ?: "";
}

Elf_Scn *image_next_section(const Image *image, const char *name, Elf_Scn *after)
{
	while ((after = elf_nextscn(image->elf, after)) &&
	       strcmp(section_name(image, after), name) != 0)
		;
	return after;
}

// Each way of decompressing does nothing to a section that is plain by now.
Bytes image_section_bytes(const Image *image, Elf_Scn *section)
{
	if (!section)
		return (Bytes){};
	unpack_zstd(image, section);
	elf_compress(section, 0, 0);
	if (g_str_has_prefix(section_name(image, section), ".zdebug"))
		elf_compress_gnu(section, 0, 0);

	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? (Bytes){ data->d_buf, data->d_size } : (Bytes){};
}

Bytes image_debug_bytes(const Image *image, const char *name)
{
	g_autofree char *older = g_strconcat(".z", name + 1, NULL);
	GElf_Shdr header;

	return image_section_bytes(image, image_section(image, name, &header) ?:
						  image_section(image, older, &header));
}

// A relocation without a symbol is relative to the load address, whatever the processor calls it.
static void relocate(const Image *image, Elf_Scn *list, const GElf_Shdr *target, uint8_t *copy)
{
	GElf_Shdr header;
	GElf_Rela entry;

	if (!gelf_getshdr(list, &header) || header.sh_type != SHT_RELA ||
	    !(header.sh_flags & SHF_ALLOC))
		return;
	Elf_Data *entries = elf_getdata(list, NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL);
	for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
		uint64_t at = entry.r_offset - target->sh_addr;
		GElf_Sym symbol = {};
		if (at >= target->sh_size || target->sh_size - at < sizeof(uint64_t))
			continue;
		if (GELF_R_SYM(entry.r_info))
			gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol);
		uint64_t value = symbol.st_value + entry.r_addend;
		memcpy(copy + at, &value, sizeof(value));
	}
}

uint8_t *image_relocated_section(const Image *image, const char *name, size_t *size)
{
	GElf_Shdr header;
	size_t in_file = 0;
	const uint8_t *bytes = image_section(image, name, &header) ?
				       image_bytes(image, header.sh_addr, &in_file) :
				       NULL;
	if (!bytes)
		return NULL;

	*size = header.sh_size = MIN(header.sh_size, in_file);
	uint8_t *copy = g_memdup2(bytes, *size);
	for (Elf_Scn *list = NULL; (list = elf_nextscn(image->elf, list));)
		relocate(image, list, &header, copy);
	return copy;
}

// libdw decompresses each section that it knows, unless that has no contents.
static void hide_section(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	gelf_update_shdr(section, &header);
}

Dwarf *image_dwarf(const Image *image)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (text_matches_glob(".*debug_loc* .*debug_mac* .*debug_pub*",
				      section_name(image, section)))
			hide_section(section);
		else
			unpack_zstd(image, section);
	return dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

static int32_t int32_at(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

// Every linker writes the table the same way: pairs of 32-bit offsets from its start.
static bool search_table(const Image *image, uint64_t base, uint64_t address, uint64_t *start)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	enum { COUNT_AT = 8, TABLE_AT = 12, ENTRY_BYTES = 8 };
	size_t size = 0;
	const uint8_t *bytes = image_bytes(image, base, &size);
	if (!bytes || size < TABLE_AT || memcmp(bytes, usual, sizeof(usual)) != 0)
		return false;

	size_t low = 0,
	       high = MIN((uint32_t)int32_at(bytes + COUNT_AT), (size - TABLE_AT) / ENTRY_BYTES);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t candidate = base + int32_at(bytes + TABLE_AT + middle * ENTRY_BYTES);
		if (candidate <= address) {
			*start = candidate;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low;
}

bool image_function_before(const Image *image, uint64_t address, uint64_t *start)
{
	array_each(const GElf_Phdr, segment, image->segments)
		if (segment->p_type == PT_GNU_EH_FRAME)
			return search_table(image, segment->p_vaddr, address, start);
	return false;
}
