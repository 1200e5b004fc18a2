// Prints every run in a recording: its function, its start, and its two lengths.
#include "analysis/runs.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdio.h>

static void print_run(void *tree, uint32_t node, const Run *run)
{
	printf("%" PRId64 " %" PRIu64 " %" PRIu64 " %s\n", run->start_ns, run->ns[CONSERVATIVE],
	       run->ns[AGGRESSIVE],
	       dict_string(((Tree *)tree)->profile->dict, tree_frame(tree, node)->function));
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Store) store = store_open(argv[1], STORE_READ, &error);
	g_autoptr(Query) query = query_new();

	g_assert_no_error(error);
	g_autoptr(Profile) profile = store_load(store, (Span){ 0, INT64_MAX / 2 }, query, &error);
	g_assert_no_error(error);
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, true);
	runs_each(tree, print_run, tree);
	return 0;
}
