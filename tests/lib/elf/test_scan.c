// Code without unwind tables. The judges are objdump, and the tables of code that has them.
//
// pytest: slow
#include "test.h"

#include "arch/x86_64/decode.h"
#include "base/intern.h"
#include "elf/cfi.h"
#include "elf/scan.h"

#include <fcntl.h>

#define LIBC "/lib/x86_64-linux-gnu/libc.so.6"

typedef struct {
	uint64_t address;
	int length;
	bool is_call, is_padding;
} Listed;

// "  26380:\t50                   \tpush   %rax"
static GArray *list_instructions(const char *path)
{
	g_autofree char *command = g_strdup_printf("objdump -d -j .text --insn-width=15 %s", path);
	g_autofree char *listing = NULL;
	GArray *all = array_new(Listed);

	g_assert_true(g_spawn_command_line_sync(command, &listing, NULL, NULL, NULL));
	for (char *rest = NULL, *line = strtok_r(listing, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		g_auto(GStrv) fields = g_strsplit(line, "\t", 3);
		if (g_strv_length(fields) < 3)
			continue;
		Listed one = { g_ascii_strtoull(line, NULL, 16),
			       (int)strlen(g_strchomp(fields[1])) / 3 + 1,
			       g_str_has_prefix(fields[2], "call"),
			       strstr(fields[2], "nop") || strstr(fields[2], "%ax,%ax") };
		g_array_append_val(all, one);
	}
	return all;
}

TEST(instructions_have_the_lengths_that_objdump_gives)
{
	g_autoptr(Image) image = image_open(open(LIBC, O_RDONLY), NULL);
	g_autoptr(GArray) all = list_instructions(LIBC);
	guint decoded = 0;

	array_each(const Listed, one, all) {
		size_t size = 0;
		const uint8_t *code = image_bytes(image, one->address, &size);
		Instruction in;
		// objdump joins fwait to the instruction after it.
		if (*code == 0x9b || !decode(code, size, &in))
			continue;
		g_assert_cmpint(in.length, ==, one->length);
		g_assert_false(decode(code, one->length - 1, &in));
		decoded++;
	}
	g_assert_cmpuint(decoded, >, all->len * 0.95);
}

static bool is_comparable(const Rule *a, const Rule *b)
{
	return a->cfa_count == 1 && b->cfa_count == 1 && a->cfa[0].reg == b->cfa[0].reg &&
	       !a->flags && !b->flags;
}

TEST(scanning_finds_the_frames_that_the_tables_give)
{
	enum { STRIDE = 11 };
	g_autoptr(Image) image = image_open(open(LIBC, O_RDONLY), NULL);
	g_autoptr(GArray) all = list_instructions(LIBC);
	Cfi *cfi = cfi_new(image, true);
	guint asked = 0, right = 0, wrong = 0;

	for (guint i = 0; i < all->len; i += STRIDE) {
		const Listed *one = &g_array_index(all, Listed, i);
		uint64_t start, address = one->address + (one->is_call ? one->length - 1 : 0);
		Rule table, scanned;
		if (one->is_padding || !cfi_function_start(cfi, address, &start) ||
		    !cfi_rule(cfi, address, &table))
			continue;
		asked++;
		if (scan_rule(image, address, &scanned) && is_comparable(&table, &scanned)) {
			*(table.cfa[0].number == scanned.cfa[0].number ? &right : &wrong) += 1;
		}
	}
	cfi_free(cfi);
	g_test_message("%u right and %u wrong of %u", right, wrong, asked);
	g_assert_cmpuint(right, >, asked * 0.8);
	g_assert_cmpuint(wrong, <, asked / 1000);
}
