// The source file that a function's name implies.
#include "test.h"

#include "classify/frame_names.h"

TEST(only_a_name_that_may_be_javas_implies_a_file)
{
	static const struct {
		const char *function, *given;
		Language language;
		const char *path;
	} cases[] = {
		{ "shop.Cart$Line.total", "", LANGUAGE_UNKNOWN, "shop/Cart.java" },
		{ "Lshop/Cart;::total", "", LANGUAGE_JVM, "shop/Cart.java" },
		{ "int shop.Helper.total(int)", "Cart.java", LANGUAGE_JVM, "shop/Cart.java" },
		{ "Cart.total", "", LANGUAGE_UNKNOWN, "Cart.java" },
		{ "Cart.total", "cart.py", LANGUAGE_UNKNOWN, NULL },
		{ "shop.Cart.total", "", LANGUAGE_GO, NULL },
	};

	each(c, cases) {
		g_autofree char *path = source_path(c->function, c->given, c->language);
		g_assert_cmpstr(path, ==, c->path);
	}
}
