// The library of tests/workloads/split with its debug data in every form, through the real workers.
#include "test.h"

#include "elf/symbolizer.h"

#include <fcntl.h>

#define NAMED "hidden_inner inlined_step nap"
#define OTHER_BUILD "its debug file /srv/lib.debug was not used: it is from another build"
#define SUPPLEMENT "/usr/lib/debug/.dwz/common.debug"
#define BY_ID "/usr/lib/debug/.build-id/*/*.debug"
#define ANY_SERVED (ON_SERVER "*")

typedef struct {
	const char *binary;
	const char *disk[2][2]; // a pattern of paths, and the file that is there
	const char *frames;	// NULL for file+offset
	const char *problem;
} Case;

static char *split_path(const char *name)
{
	g_autofree char *folder = workload_path("../split");
	return g_build_filename(folder, name, NULL);
}

static int open_split(const char *name)
{
	g_autofree char *path = split_path(name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	g_assert_cmpint(fd, >=, 0);
	return fd;
}

static int open_debug(void *context, const Binary *binary, const char *path)
{
	const Case *c = context;

	for (size_t i = 0; i < G_N_ELEMENTS(c->disk) && c->disk[i][0]; i++)
		if (g_pattern_match_simple(c->disk[i][0], path))
			return open_split(c->disk[i][1]);
	return -1;
}

// By binutils, in the file as it was linked: the address before the first match of pattern.
static uint64_t offset_in(const Case *c, const char *pattern)
{
	g_autofree char *variant = g_path_get_dirname(c->binary);
	g_autofree char *folder = split_path(variant);
	g_autofree char *command = g_strdup_printf("objdump -d '%s/full.so'", folder);
	g_autofree char *listing = NULL;

	g_assert_true(g_spawn_command_line_sync(command, &listing, NULL, NULL, NULL));
	g_auto(GStrv) lines = g_strsplit(listing, "\n", 0);
	for (char **line = lines; *line; line++)
		if (g_pattern_match_simple(pattern, *line))
			return g_ascii_strtoull(*line, NULL, 16);
	g_error("no %s in %s", pattern, folder);
}

// Where the library sleeps, two inlined calls deep.
static void assert_frames(Symbolizer *symbolizer, Binary *binary, const Case *c)
{
	uint64_t offset = offset_in(c, "*call*<nanosleep@plt>");
	g_autofree char *unnamed = g_strdup_printf("lib.so+0x%lx",
						   offset_in(c, "* <hidden_inner>:"));
	g_autoptr(GArray) offsets = array_new(uint64_t);
	g_autoptr(Dict) dict = dict_new();

	symbolizer_prepare(symbolizer, binary, g_array_append_val(offsets, offset));
	uint32_t stack = symbolizer_add_frames(symbolizer, binary, offset, dict, 0);
	g_autofree char *frames = stack_text(dict, stack);
	const Frame *leaf = dict_frame(dict, dict_stack(dict, stack)->frame);
	g_assert_cmpstr(frames, ==, c->frames ?: unnamed);
	g_assert_cmpstr(dict_string(dict, dict_module(dict, leaf->module)->problem), ==,
			c->problem ?: "");
	if (!g_strcmp0(c->frames, NAMED)) {
		g_assert_true(
			g_str_has_suffix(dict_string(dict, leaf->file), "/workloads/truth.h"));
		g_assert_cmpuint(leaf->line, >, 0);
	}
}

static void assert_case(const Case *c)
{
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(binaries, open_debug, (void *)c);
	g_autoptr(Binary) binary = binaries_add(binaries, open_split(c->binary), "/srv/lib.so", 0);

	g_test_message("%s with %s", c->binary, c->disk[0][0] ?: "nothing");
	assert_frames(symbolizer, binary, c);
}

TEST(a_debug_file_is_found_wherever_gdb_finds_it)
{
	static const char *const places[] = { BY_ID, "/srv/lib.debug", "/srv/.debug/lib.debug",
					      "/usr/lib/debug/srv/lib.debug", ANY_SERVED };

	each(place, places)
		assert_case(&(Case){ "plain/lib.so", { { *place, "plain/lib.debug" } }, NAMED });
}

TEST(every_form_of_debug_data_gives_names)
{
	static const Case cases[] = {
		{ "plain/full.so", {}, NAMED },
		{ "clang/full.so", {}, NAMED },
		{ "mixed/full.so", {}, NAMED },
		{ "no-id/lib.so", { { "/srv/lib.debug", "no-id/lib.debug" } }, NAMED },
		{ "zlib/lib.so", { { BY_ID, "zlib/lib.debug" } }, NAMED },
		{ "zlib-gnu/lib.so", { { BY_ID, "zlib-gnu/lib.debug" } }, NAMED },
		{ "zstd/lib.so", { { BY_ID, "zstd/lib.debug" } }, NAMED },
		{ "mini/lib.so", {}, "hidden_inner" },
		{ "mini/lib.so", { { BY_ID, "mini/lib.debug" } }, NAMED },
		{ "dwz/full.so", { { SUPPLEMENT, "dwz/common.debug" } }, NAMED },
		{ "dwz/full.so", { { ANY_SERVED, "dwz/common.debug" } }, NAMED },
		{ "dwz/lib.so",
		  { { "/srv/lib.debug", "dwz/lib.debug" }, { SUPPLEMENT, "dwz/common.debug" } },
		  NAMED },
	};

	each(c, cases)
		assert_case(c);
}

TEST(a_missing_or_wrong_file_gives_no_wrong_name)
{
	static const Case cases[] = {
		{ "plain/lib.so" },
		{ "no-id/lib.so" },
		{ "dwz/full.so", {}, "hidden_inner" },
		{ "plain/lib.so", { { "/srv/lib.debug", "other/lib.debug" } }, NULL, OTHER_BUILD },
		{ "no-id/lib.so",
		  { { "/srv/lib.debug", "other-no-id/lib.debug" } },
		  NULL,
		  OTHER_BUILD },
		{ "mini/lib.so",
		  { { "/srv/lib.debug", "other/lib.debug" } },
		  "hidden_inner",
		  OTHER_BUILD },
		{ "plain/lib.so",
		  { { "/srv/lib.debug", "plain/id" } },
		  NULL,
		  "its debug file /srv/lib.debug was not used: it is not an ELF file" },
		{ "plain/lib.so",
		  { { BY_ID, "other/lib.debug" }, { "/srv/lib.debug", "plain/lib.debug" } },
		  NAMED },
	};

	each(c, cases)
		assert_case(c);
}

// The second state of the disk follows the first under the same Names.
static void assert_change(Case c, Case later)
{
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(binaries, open_debug, &c);
	g_autoptr(Binary) binary = binaries_add(binaries, open_split(c.binary), "/srv/lib.so", 0);

	assert_frames(symbolizer, binary, &c);
	c = later;
	g_usleep(2100 * 1000); // Past the next look, even if a slow machine has already had one.
	assert_frames(symbolizer, binary, &c);
}

TEST(a_poor_first_result_is_not_kept)
{
	assert_change((Case){ "plain/lib.so",
			      { { "/srv/lib.debug", "other/lib.debug" } },
			      NULL,
			      OTHER_BUILD },
		      (Case){ "plain/lib.so", { { "/srv/lib.debug", "plain/lib.debug" } }, NAMED });
	assert_change((Case){ "dwz/full.so", {}, "hidden_inner" },
		      (Case){ "dwz/full.so", { { SUPPLEMENT, "dwz/common.debug" } }, NAMED });
}
