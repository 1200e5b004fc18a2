// The tables of language runtimes.
#include "test.h"

#include "runtime/cpython/line_table.h"
#include "runtime/jit/parse.h"

#define BYTES(text) ((Bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

TEST(a_perf_map_is_read_as_it_grows)
{
	g_autoptr(Jit) jit = jit_new();

	jit_feed(jit, JIT_PERF_MAP,
		 BYTES("1000 40 old name\r\nnot a line\n0x2000\t0X10  spaced \n1020 8 ne"), true);
	g_assert_cmpstr(jit_find(jit, 0x1020), ==, "old name");
	g_assert_cmpstr(jit_find(jit, 0x200f), ==, "spaced");
	g_assert_null(jit_find(jit, 0x2010));

	jit_feed(jit, JIT_PERF_MAP, BYTES("w\n"), false);
	g_assert_cmpstr(jit_find(jit, 0x1020), ==, "new");
	g_assert_null(jit_find(jit, 0x1000));
}

TEST(a_line_that_never_ends_costs_only_itself)
{
	g_autofree char *junk = g_strnfill(10000, 'a');
	g_autoptr(Jit) jit = jit_new();

	jit_feed(jit, JIT_PERF_MAP, (Bytes){ (uint8_t *)junk, strlen(junk) }, true);
	jit_feed(jit, JIT_PERF_MAP, BYTES(" 5 tail\n10 1 next\n"), false);
	g_assert_cmpstr(jit_find(jit, 0x10), ==, "next");
}

static void announce(Jit *jit, uint64_t address, const char *name)
{
	g_autofree char *line = g_strdup_printf("%" G_GINT64_MODIFIER "x 1 %s\n", address, name);

	jit_feed(jit, JIT_PERF_MAP, (Bytes){ (uint8_t *)line, strlen(line) }, false);
}

TEST(past_the_limit_new_code_and_code_that_runs_keep_their_names)
{
	enum { COUNT = 200100 };
	g_autoptr(Jit) jit = jit_new();

	for (uint64_t address = 1; address <= COUNT; address++) {
		announce(jit, address, "f");
		if (address % 1000 == 0)
			g_assert_nonnull(jit_find(jit, 1));
	}
	g_assert_nonnull(jit_find(jit, COUNT));
	g_assert_nonnull(jit_find(jit, 1));
	g_assert_null(jit_find(jit, 2));
}

TEST(long_names_with_one_start_stay_apart)
{
	g_autofree char *name = g_strnfill(2000, 'a');
	g_autoptr(Jit) jit = jit_new();

	announce(jit, 1, name);
	name[1999] = 'b';
	announce(jit, 2, name);
	g_assert_cmpstr(jit_find(jit, 1), !=, jit_find(jit, 2));
}

TEST(python_line_tables_of_both_kinds)
{
	static const uint32_t lines[] = { 11, 11, 0, 8, 0 };
	// Two instructions one line on, one without a line, and one three lines back.
	Bytes older = BYTES("\x04\x01\x02\x80\x02\xfd"), newer = BYTES("\xd9\x04\x05\xf8\xe8\x07");

	each(line, lines) {
		g_assert_cmpuint(python_line(10, older, 10, 2 * (line - lines)), ==, *line);
		g_assert_cmpuint(python_line(13, newer, 10, 2 * (line - lines)), ==, *line);
	}
}
