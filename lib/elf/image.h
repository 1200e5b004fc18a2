// An ELF file, parsed. Anyone on the host can have made it, so only workers use this.
#pragma once
#include "base/bytes.h"
#include "base/error.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdint.h>

typedef struct {
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	GArray *segments;     // GElf_Phdr
	GHashTable *sections; // by name; each address that is named asks for several
	char *build_id;	      // in hex; empty if there is none
	void *memory;	      // what elf reads from, if not fd
	GPtrArray *unpacked;  // the sections that image_dwarf() has decompressed
} Image;

// Takes fd, also on failure.
Image *image_open(int fd, GError **err);
// Takes memory, which g_free releases, also on failure.
Image *image_from_memory(void *memory, size_t size, GError **err);
// A file of no more than those sections, which it borrows.
Image *image_of_sections(const char *const *names, const Bytes *contents, size_t count);
// Its contents stay mapped.
void image_close_descriptor(Image *image);
// Gives back the pages of the file that have been read. They come again when they are needed.
void image_release_pages(const Image *image);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

// Between an offset in the file and the address that the file's tables use for that code.
bool image_address(const Image *image, uint64_t offset, uint64_t *address);
bool image_offset(const Image *image, uint64_t address, uint64_t *offset);

// The file's bytes from address to the end of its segment, or NULL. Borrowed.
const uint8_t *image_bytes(const Image *image, uint64_t address, size_t *size);

// The same, empty for none.
static inline Bytes image_rest(const Image *image, uint64_t address)
{
	Bytes bytes = {};

	bytes.data = image_bytes(image, address, &bytes.size);
	return bytes.data ? bytes : (Bytes){};
}

// 0 where the file has none.
static inline uint32_t image_u32(const Image *image, uint64_t address)
{
	return bytes_u32(image_rest(image, address), 0);
}

bool image_has_code(const Image *image, uint64_t address, const char *code, size_t length);
#define HAS_CODE(image, address, code) image_has_code(image, address, code, sizeof(code) - 1)

// NULL if there is none, or if it has no contents in this file.
Elf_Scn *image_section(const Image *image, const char *name, GElf_Shdr *header);
// The next of that name, or after NULL the first.
Elf_Scn *image_next_section(const Image *image, const char *name, Elf_Scn *after);
// Decompressed, and borrowed. Empty for NULL.
Bytes image_section_bytes(const Image *image, Elf_Scn *section);
// The same for a name that begins with .debug, in either spelling.
Bytes image_debug_bytes(const Image *image, const char *name);
// A copy with the pointers that it would have if the file were loaded at its own addresses, or
// NULL. Some linkers leave those to the loader. Caller frees.
uint8_t *image_relocated_section(const Image *image, const char *name, size_t *size);

// The caller ends it with dwarf_end(), before image_free(). NULL if there is none.
Dwarf *image_dwarf(const Image *image);

// The start of the last function in .eh_frame_hdr that does not begin after address.
bool image_function_before(const Image *image, uint64_t address, uint64_t *start);

char *hex_string(const void *bytes, size_t size);
