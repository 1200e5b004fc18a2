// What a limit leaves of a tree.
#include "story.h"

#include "analysis/tree_views.h"

// Own costs are few and small, so that many nodes tie and some cost nothing.
static Tree *random_tree(GRand *random)
{
	Tree *tree = g_new0(Tree, 1);

	tree->nodes = g_array_set_size(array_new(Node), g_rand_int_range(random, 1, 200));
	for (int i = 1; i < (int)tree->nodes->len; i++)
		*tree_node(tree, i) = (Node){ .parent = g_rand_int_range(random, 0, i),
					      .own_cost = g_rand_int_range(random, 0, 4) };
	tree_add_up_costs(tree);
	return tree;
}

// Of nodes with one cost, the earlier ones come first.
static size_t count_before(const Tree *tree, uint32_t index)
{
	uint64_t cost = tree_node(tree, index)->cost;
	size_t count = 0;

	for (uint32_t i = 1; i < tree->nodes->len; i++)
		count += tree_node(tree, i)->cost + (i < index) > cost;
	return count;
}

TEST(a_limit_keeps_the_costliest_nodes_and_counts_the_rest)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 300; round++) {
		g_autoptr(Tree) tree = random_tree(random);
		size_t limit = g_rand_int_range(random, 1, 60), kept = 0, with_cost = 0;
		size_t omitted = tree_prune(tree, limit);
		for (uint32_t i = 1; i < tree->nodes->len; i++)
			with_cost += tree_node(tree, i)->cost > 0;
		for (uint32_t at = tree_next(tree, 0); at; at = tree_next(tree, at), kept++) {
			uint32_t next = tree_node(tree, at)->next_sibling;
			g_assert_cmpuint(count_before(tree, at), <, MIN(limit, with_cost));
			g_assert_true(!next || count_before(tree, at) < count_before(tree, next));
		}
		g_assert_cmpuint(kept, ==, MIN(limit, with_cost));
		g_assert_cmpuint(omitted, ==, with_cost - kept);
	}
}
