// The programs of tests/workloads/linked whose equal functions have been folded.
#include "inspect.h"
#include "test.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#define TWINS "sum_prices [or sum_weights]"

// What that function calls first, by its code alone and as called from there.
static void assert_callee(Inspector *inspector, const char *function, const char *alone,
			  const char *called)
{
	enum { CALL_BYTES_X86 = 5 };
	uint64_t end = inspector_find(inspector, function, "*\tcall *") + CALL_BYTES_X86;
	int32_t distance;

	g_assert_cmpint(pread(inspector->binary->fd, &distance, 4, (off_t)end - 4), ==, 4);
	g_autofree char *by_code = inspector_name(inspector, end + distance, 0);
	g_autofree char *by_call = inspector_name(inspector, end + distance, end - 1);
	g_assert_cmpstr(by_code, ==, alone);
	g_assert_cmpstr(by_call, ==, called);
}

static void assert_listing(const char *path, uint64_t step, const char *text, bool is_there)
{
	g_autoptr(Inspector) inspector = inspector_new(path);
	g_autofree char *listing = inspector_listing(inspector, step, &(size_t){ 0 });
	const char *found = strstr(listing, text);

	if (!found == is_there)
		g_error("%s in %s: %.100s", text, path, found ? MAX(found - 40, listing) : "none");
}

TEST(a_folded_function_has_the_name_that_its_caller_used)
{
	static const char *const paths[] = { "linked/folded/lld",     "linked/folded/gold",
					     "linked/folded/mold",    "linked/gcc4-whole/app",
					     "linked/gcc5-whole/app", "linked/gcc5/app" };

	each(path, paths) {
		g_autoptr(Inspector) inspector = inspector_new(*path);
		g_test_message("%s", *path);
		assert_callee(inspector, "bill", TWINS, "sum_prices");
		assert_callee(inspector, "ship", TWINS, "sum_weights");
	}
}

TEST(without_call_sites_the_name_says_that_it_is_one_of_several)
{
	g_autoptr(Inspector) inspector = inspector_new("linked/folded/lld-symbols");

	assert_callee(inspector, "ship", TWINS, TWINS);
	assert_listing("linked/folded/lld-symbols", 1, "shop::Cart::add [or 2 others]", true);
}

TEST(aliases_keep_one_plain_name)
{
	static const char *const paths[] = { "linked/folded/lld", "linked/folded/gold",
					     "linked/folded/mold" };
	Dl_info libc;

	each(path, paths) {
		assert_listing(*path, 1, "\nonly /", true);
		assert_listing(*path, 1, "\nshop::Cart::Cart /", true);
	}
	assert_listing("linked/folded/unfolded", 1, "[or ", false);
	assert_listing("linked/folded/static", 64, "[or ", false);
	assert_listing("linked/folded/mold-static", 64, "[or ", false);
	g_assert_true(dladdr(gnu_get_libc_version, &libc));
	assert_listing(libc.dli_fname, 256, "[or ", false);
}
