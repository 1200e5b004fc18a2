#include "test.h"

#include "workers/roles.h"

#include <ftw.h>
#include <glib/gstdio.h>

#define MAX_TESTS 512

static struct {
	const char *file, *name;
	GTestFunc run;
} tests[MAX_TESTS];
static size_t test_count;
static char *scratch;

void test_register(const char *file, const char *name, GTestFunc run)
{
	g_assert(test_count < MAX_TESTS);
	tests[test_count++] = (typeof(tests[0])){ file, name, run };
}

char *scratch_path(const char *name)
{
	static int serial;
	return g_strdup_printf("%s/%d-%s", scratch, serial++, name);
}

char *scratch_file(const char *name, const char *contents, gssize length)
{
	char *path = scratch_path(name);

	g_assert_true(g_file_set_contents_full(path, contents, length, G_FILE_SET_CONTENTS_NONE,
					       0700, NULL));
	return path;
}

char *workload_path(const char *name)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *path = g_build_filename(self, "../../workloads", name, NULL);
	return g_canonicalize_filename(path, NULL);
}

GRand *seeded_random(void)
{
	return g_rand_new_with_seed(20261225);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return g_remove(path);
}

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	g_setenv("TZ", "Europe/Berlin", TRUE);
	g_test_init(&argc, &argv, NULL);
	scratch = g_dir_make_tmp("dwell-test-XXXXXX", NULL);
	for (size_t i = 0; i < test_count; i++) {
		// tests/lib/base/test_text.c has the tests /lib/base/test_text/NAME.
		const char *file = strchr(tests[i].file, '/');
		g_autofree char *path = g_strdup_printf("%.*s/%s", (int)strcspn(file, "."), file,
							tests[i].name);
		g_test_add_func(path, tests[i].run);
	}
	int status = g_test_run();
	nftw(scratch, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	return status;
}
