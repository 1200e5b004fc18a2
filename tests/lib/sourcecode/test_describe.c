// Reading the shape of source text, and following its lines through edits.
#include "story.h"

#include "classify/frame_names.h"
#include "sourcecode/describe.h"
#include "sourcecode/edits.h"

TEST(the_word_that_defines_a_function)
{
	static const char *const cases[][2] = {
		{ "parse", "parse" },
		{ "parse.constprop.0", "parse" },
		{ "ns::List<std::pair<int, char> >::add", "add" },
		{ "main.(*Cart).Total", "Total" },
		{ "shop/Cart$Line.total", "total" },
		{ "Index.add", "add" },
		{ "<module>", NULL },
		{ "Shop::Cart#empty?", "empty?" },
		{ "total (cart.rb)", "total" },
		{ "block in total (cart.rb:3)", NULL },
		{ "Shop\\Cart::total", "total" },
		{ "{closure:cart.php:3}", NULL },
		{ "(anonymous cart.js:3)", NULL },
	};

	each(c, cases) {
		g_autofree char *name = source_name((*c)[0]);
		g_assert_cmpstr(name, ==, (*c)[1]);
	}
}

TEST(definitions_and_their_summaries_in_each_language)
{
	static const struct {
		const char *path, *text;
		uint32_t line, last;
		const char *summary;
	} cases[] = {
		{ "a.c",
		  "int f(void);\nint g() { return f(); }\n/* Adds, e.g. one. More. */\nint\nf(void)\n{\n\t\"}\";\n}\n",
		  5, 8, "Adds, e.g. one." },
		{ "a.cc", "// f() {\n\ntemplate <class T>\nint A::f(T t) const noexcept {\n}\n", 4,
		  5, "template <class T> int A::f(T t) const noexcept" },
		{ "a.go", "// f sums.\nfunc (a *A) f() (int, error) {\n\t_ = `}`\n}\n", 2, 4,
		  "f sums." },
		{ "a.rs", "/// Joins.\n#[inline]\npub fn f<'a>(s: &'a str) -> char {\n'}'\n}\n", 3,
		  5, "Joins." },
		{ "A.java",
		  "/**\n * Totals it.\n * @param a all\n */\n@Override\nint f(int a) throws E {\n}\n",
		  6, 7, "Totals it." },
		{ "a.py",
		  "@cache\nasync def f(a,\n  b):\n    \'\'\'Waits.\n\n    Long.\'\'\'\n    pass\n\nf()\n",
		  2, 7, "Waits." },
		{ "a.rb",
		  "  # Counts.\n  def self.f a\n    f(1) if a\n  rescue\n    0\n  end\n  f(2)\n", 2,
		  6, "Counts." },
		{ "a.rb", "def f(a) = a\nf(1)\n", 1, 1, "def f(a)" },
		{ "a.php", "<?php\n# Don't.\nfunction f($a): ?int\n{\n\tf(1);\n}\n", 3, 6,
		  "Don't." },
		{ "a.js", "// Sends.\nconst f = async (a) => {\n  f(1);\n};\n", 2, 4, "Sends." },
	};

	each(c, cases) {
		g_autoptr(Outline) outline = outline_new(g_strdup(c->text), c->path);
		Definition found;
		g_assert_true(outline_find(outline, "f", 0, &found));
		g_assert_cmpuint(found.line, ==, c->line);
		g_assert_cmpuint(found.last, ==, c->last);
		g_autofree char *summary = describe_by_comment(outline, &found) ?:
						   describe_by_signature(outline, &found);
		g_assert_cmpstr(summary, ==, c->summary);
	}
}

TEST(a_line_that_is_followed_has_its_text_and_its_order)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 300; round++) {
		g_autoptr(GPtrArray) before = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GPtrArray) after = g_ptr_array_new();
		bool is_kept[40];
		for (int i = 0; i < 40; i++) {
			g_ptr_array_add(before, g_rand_boolean(random) ? g_strdup("}") :
									 g_strdup_printf("%d", i));
			if (!g_rand_int_range(random, 0, 8))
				g_ptr_array_add(after, g_rand_boolean(random) ? "}" : "new");
			is_kept[i] = g_rand_int_range(random, 0, 8);
			if (is_kept[i])
				g_ptr_array_add(after, before->pdata[i]);
		}
		g_ptr_array_add(before, NULL);
		g_ptr_array_add(after, NULL);
		g_autofree int32_t *places = edits_follow((char **)before->pdata,
							  (char **)after->pdata);
		for (int32_t i = 0, last = -1; i < 40; i++) {
			g_assert_true(places[i] >= 0 || !is_kept[i] ||
				      !strcmp(before->pdata[i], "}"));
			if (places[i] < 0)
				continue;
			g_assert_cmpstr(after->pdata[places[i]], ==, before->pdata[i]);
			g_assert_cmpint(places[i], >, last);
			last = places[i];
		}
	}
}

TEST(a_recursive_line_counts_each_sample_once)
{
	Story story = story_begin();

	work(&story, 6, "main:1 walk:5 walk:5 walk:7");
	work(&story, 4, "main:1 walk:5 walk:5");
	g_autoptr(json_t) report = tell(&story, &report_top, "lines");
	const json_t *call = row(report, "lines", 1);
	g_assert_cmpint(field_number(call, "line"), ==, 5);
	g_assert_cmpint(field_number(call, "own"), ==, 4 * MILLISECOND);
	g_assert_cmpint(field_number(call, "total"), ==, 10 * MILLISECOND);
}

TEST(the_kernel_and_libc_get_a_plain_word)
{
	Story story = story_begin();

	block(&story, 50, "fsync",
	      "main:1 save:9 libc.so.6`fsync k`do_fsync k`helper k`io_schedule");
	g_autoptr(json_t) report = tell(&story, &report_explain, NULL);
	g_autofree char *text = text_of(&report_explain, report);
	g_assert_false(field_is_set(row(report, "frames", 1), "summary"));
	for (int i = 2; i < 5; i++)
		g_assert_cmpstr(field_text(row(report, "frames", i), "summary"), ==,
				"waits until data is on the disk");
	assert_contains(text, "[no source]");
	assert_contains(text, "spends 100% blocked");
}
