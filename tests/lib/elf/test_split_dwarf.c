// The programs of tests/workloads/linked with their DWARF in .dwo and .dwp files.
#include "elf/dwp_index.h"
#include "inspect.h"
#include "test.h"

static Inspector *inspect(const char *variant)
{
	g_autofree char *path = g_strdup_printf("linked/%s/app", variant);
	return inspector_new(path);
}

static char *problem_of(Inspector *inspector)
{
	return inspector_problem(inspector, inspector_find(inspector, "bill", "*<bill>:"));
}

TEST(split_dwarf_gives_every_byte_the_frames_that_whole_dwarf_does)
{
	static const struct {
		const char *split, *whole, *hidden;
	} cases[] = {
		{ "gcc4", "gcc4-whole" },
		{ "gcc5", "gcc5-whole" },
		{ "gcc5-types", "gcc5-whole" },
		{ "clang4", "clang4-whole" },
		{ "clang5", "clang5-whole" },
		{ "clang5-single", "clang5-whole" },
		{ "gcc4-dwp", "gcc4-whole", "*.dwo" },
		{ "clang4-dwp", "clang4-whole", "*.dwo" },
		{ "clang5-dwp", "clang5-whole", "*.dwo" },
	};

	each(c, cases) {
		g_autoptr(Inspector) split = inspect(c->split);
		g_autoptr(Inspector) whole = inspect(c->whole);
		size_t inlined;
		g_test_message("%s", c->split);
		split->hidden = c->hidden;
		g_autofree char *expected = inspector_listing(whole, 1, &inlined);
		g_autofree char *found = inspector_listing(split, 1, &inlined);
		g_autofree char *problem = problem_of(split);
		g_assert_cmpstr(problem, ==, "");
		g_assert_cmpuint(inlined, >, 500);
		assert_same_lines(found, expected);
	}
}

TEST(a_missing_or_wrong_split_file_is_reported_and_costs_only_inlined_calls)
{
	g_autoptr(Inspector) missing = inspect("gcc5");
	g_autoptr(Inspector) wrong = inspect("gcc5");
	g_autofree char *other = workload_path("../linked/gcc5/stacks.dwo");
	size_t inlined;

	missing->hidden = "*";
	g_autofree char *listing = inspector_listing(missing, 1, &inlined);
	g_autofree char *absence = problem_of(missing);
	g_assert_cmpuint(inlined, ==, 0);
	assert_contains(listing, "twins.c:");
	assert_contains(absence, ".dwo was not found");

	wrong->swapped = other;
	g_autofree char *refusal = problem_of(wrong);
	assert_contains(refusal, "/gcc5/twins.dwo was not used: it is from another build");
}

TEST(split_files_are_looked_for_where_they_were_built_and_beside_the_binary)
{
	g_auto(GStrv) paths = split_paths("/srv/app", "/d/app.debug", "/build", "obj/a.dwo");
	g_autofree char *all = g_strjoinv(" ", paths);

	g_assert_cmpstr(all, ==,
			"/srv/app.dwp /d/app.debug.dwp /d/app.dwp /usr/lib/debug/srv/app.dwp "
			"/build/obj/a.dwo /srv/obj/a.dwo /srv/a.dwo");
}

TEST(no_package_index_leads_outside_its_sections)
{
	g_autoptr(GRand) random = seeded_random();
	uint8_t section[8];
	int found = 0;

	for (int round = 0; round < 20000; round++) {
		size_t count = g_rand_int_range(random, 1, 60);
		g_autofree uint32_t *words = g_new(uint32_t, count);
		DwpRow row;
		for (size_t i = 0; i < count; i++)
			words[i] = g_rand_int_range(random, -1, 4);
		if (!dwp_find((Bytes){ (uint8_t *)words, 4 * count }, 1, &row))
			continue;
		Bytes part = dwp_part(&row, DWP_INFO, (Bytes){ section, sizeof(section) });
		g_assert_true(!part.size || part.data + part.size <= section + sizeof(section));
		found += part.size > 0;
	}
	g_assert_cmpint(found, >, 0);
}
