// Go's tables in a binary that lld linked, and in copies whose record of the module has changed.
#include "elf/image.h"
#include "inspect.h"
#include "test.h"

#include <fcntl.h>

#define PLAIN "field/languages/go-stripped"
// Words of the record in Debian's Go.
enum { MINPC = 20, TYPES = 35, WORDS = 60 };
#define STEP 4099

// A copy of PLAIN in which change() has had the record's words and the table's header.
static char *changed_copy(void (*change)(uint64_t *words, uint8_t *table))
{
	g_autofree char *path = workload_path("../" PLAIN);
	g_autoptr(Image) image = image_open(open(path, O_RDONLY | O_CLOEXEC), NULL);
	g_autofree char *bytes = NULL;
	GElf_Shdr table, data;
	gsize size;

	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	g_assert_nonnull(image_section(image, ".data.rel.ro.gopclntab", &table) ?:
				 image_section(image, ".gopclntab", &table));
	g_assert_nonnull(image_section(image, ".go.module", &data) ?:
				 image_section(image, ".noptrdata", &data));
	uint64_t *words = memmem(bytes + data.sh_offset, data.sh_size, &table.sh_addr, 8);
	g_assert_nonnull(words);
	change(words, (uint8_t *)bytes + table.sh_offset);
	// Go's linker has applied the relocations, which would undo the change.
	g_assert_nonnull(image_section(image, ".rela", &data));
	memset(bytes + data.sh_offset, 0, data.sh_size);
	return scratch_file("changed", bytes, (gssize)size);
}

static void insert_words(uint64_t *words, size_t at, size_t count)
{
	memmove(words + at + count, words + at, (WORDS - at - count) * sizeof(*words));
	memset(words + at, 0, count * sizeof(*words));
}

// Go 1.27 adds three words before gofunc.
static void add_fields(uint64_t *words, uint8_t *table)
{
	insert_words(words, TYPES + 1, 3);
	insert_words(words, MINPC, 2);
}

static void drop_gofunc(uint64_t *words, uint8_t *table)
{
	memset(words + TYPES, 0, (WORDS - TYPES) * sizeof(*words));
}

static void change_magic(uint64_t *words, uint8_t *table)
{
	table[0] = 0xf5;
}

static char *problem_of(Inspector *inspector)
{
	uint64_t start, end;

	inspector_code(inspector, &start, &end);
	return inspector_problem(inspector, (start + end) / 2);
}

TEST(go_that_lld_linked_has_names_and_inlined_calls)
{
	g_autoptr(Inspector) inspector = inspector_new("field/languages/go-lld");
	size_t inlined;
	g_autofree char *listing = inspector_listing(inspector, STEP, &inlined);
	g_autofree char *problem = problem_of(inspector);

	assert_contains(listing, "\nnet/http.(*conn).serve /");
	g_assert_cmpuint(inlined, >, 50);
	g_assert_cmpstr(problem, ==, "");
}

TEST(go_fields_are_found_wherever_they_move)
{
	g_autofree char *path = changed_copy(add_fields);
	g_autoptr(Inspector) moved = inspector_new(path);
	g_autoptr(Inspector) plain = inspector_new(PLAIN);
	size_t inlined;
	g_autofree char *expected = inspector_listing(plain, STEP, &inlined);
	g_autofree char *found = inspector_listing(moved, STEP, &inlined);

	g_assert_cmpuint(inlined, >, 50);
	assert_same_lines(found, expected);
}

static void assert_problem(void (*change)(uint64_t *words, uint8_t *table), const char *expected)
{
	g_autofree char *path = changed_copy(change);
	g_autoptr(Inspector) inspector = inspector_new(path);
	size_t inlined;
	g_autofree char *listing = inspector_listing(inspector, STEP, &inlined);
	g_autofree char *problem = problem_of(inspector);

	g_assert_cmpuint(inlined, ==, 0);
	assert_contains(problem, expected);
}

TEST(what_cannot_be_found_in_go_is_reported)
{
	assert_problem(drop_gofunc, "cannot find them in the tables of its version of Go");
	assert_problem(change_magic, "cannot read the tables of its version of Go");
}
