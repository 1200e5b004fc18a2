#include "test.h"

#include "base/intern.h"

TEST(a_tree_gives_the_indexes_that_a_plain_table_does)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	Intern plain, tree;

	intern_init(&plain, 2 * sizeof(uint32_t));
	intern_init_tree(&tree, 2 * sizeof(uint32_t));
	for (uint32_t step = 0, parent = 0; step < 50000; step++) {
		if (!g_rand_int_range(random, 0, 4))
			parent = g_rand_int_range(random, 0, (gint32)plain.count);
		uint32_t item[] = { parent, g_rand_int_range(random, 0, 4) };
		g_assert_cmpuint(intern_find(&tree, item), ==, intern_find(&plain, item));
		parent = intern_add(&plain, item);
		g_assert_cmpuint(intern_add(&tree, item), ==, parent);
	}
	g_assert_cmpuint(tree.count, >, 30000);
	g_assert_cmpuint(tree.hashed, <, tree.count / 2);
	intern_clear(&plain);
	intern_clear(&tree);
}
