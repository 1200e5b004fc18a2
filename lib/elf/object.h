// All that a worker knows about one binary: its own tables and its separate debug data.
#pragma once
#include "elf/cfi.h"
#include "elf/code_table.h"

typedef struct Object Object;

// Takes fd, also on failure. Without use_dwarf it gives symbols only, which is the way out when
// a file's DWARF has killed a worker.
Object *object_open(int fd, bool use_dwarf, OpenCodeTable *open_table, GError **err);
void object_free(Object *object);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Object, object_free)

const char *object_build_id(const Object *object);

// These are borrowed from object.
const Image *object_image(const Object *object);
Cfi *object_cfi(const Object *object);
const CodeTable *object_code_table(const Object *object);
// NULL if there is no DWARF.
Lines *object_lines(Object *object);
// All that can hold symbols; some are NULL.
#define SYMBOL_IMAGES 3
void object_symbol_images(Object *object, const Image *images[SYMBOL_IMAGES]);

// Gives back the pages of its files that have been read, which would otherwise pile up.
void object_release_pages(const Object *object);

// The separate file that would tell more. Both are empty if there is no such file.
typedef struct {
	const char *build_id;
	const char *link; // a file name, or for dwz a path
} WantedFile;

// Borrowed until the next call on object.
WantedFile object_wanted(Object *object);
// Takes fd. Refuses a file that is not the wanted one, and says why.
bool object_add_debug(Object *object, int fd, GError **err);

// As units_miss_file(), for the code at offset.
bool object_misses_split(Object *object, uint64_t offset, const char **directory,
			 const char **name);
// Takes fd. Refuses a file that does not describe the code at offset, and says why.
bool object_add_split(Object *object, uint64_t offset, int fd, GError **err);

// offset is in the file.
bool object_rule(Object *object, uint64_t offset, Rule *rule);
// The offsets around it that are known to have the same rule.
void object_rule_extent(Object *object, uint64_t offset, uint64_t *start, uint64_t *end);
Landing object_landing(Object *object, uint64_t offset);

// The function that holds an offset.
typedef struct {
	uint64_t start; // as an offset; the given one if that is not known
	bool is_merged; // its name is one of several
} Enclosing;

// Fills an empty array with at least one place, outermost first.
Enclosing object_places(Object *object, uint64_t offset, GArray *places);
// The same for merged code, under the name by which the call that ends at caller_offset knows it.
// False if that cannot be told.
bool object_called_places(Object *object, uint64_t offset, uint64_t caller_offset, GArray *places);
