// Capture gives a frame its language where that is certain, and otherwise none.
#include "inspect.h"
#include "test.h"

TEST(dwarf_tells_the_language_whether_whole_or_split)
{
	static const struct {
		const char *path, *function;
	} cases[] = {
		{ "workloads/stacks", "main" },
		{ "workloads/shapes", "main" },
		{ "linked/gcc5/app", "bill" },
		{ "linked/clang4/app", "bill" },
	};

	each(c, cases) {
		g_autoptr(Inspector) inspector = inspector_new(c->path);
		uint64_t offset = inspector_find(inspector, c->function, "*>:");
		g_assert_cmpint(inspector_language(inspector, offset), ==, LANGUAGE_C);
	}
}

TEST(a_symbol_alone_tells_no_language)
{
	g_autoptr(Inspector) inspector = inspector_new("workloads/stacks");
	uint64_t offset = inspector_find(inspector, "frame_dummy", "*>:");

	g_assert_cmpint(inspector_language(inspector, offset), ==, LANGUAGE_UNKNOWN);
}

TEST(a_runtimes_table_tells_the_language_without_dwarf)
{
	g_autoptr(Inspector) inspector = inspector_new("field/languages/go-stripped");
	uint64_t start, end;

	inspector_code(inspector, &start, &end);
	g_assert_cmpint(inspector_language(inspector, (start + end) / 2), ==, LANGUAGE_GO);
}
