// Real binaries, through the real workers.
#include "test.h"

#include "base/fd.h"
#include "elf/kallsyms.h"
#include "elf/object.h"
#include "elf/symbolizer.h"
#include "proc/address_space.h"
#include "runtime/runtime.h"
#include "unwind/unwind.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>

static int no_debug_files(void *unused, const Binary *binary, const char *path)
{
	return -1;
}

// The file offset of a function, by way of nm: in our workloads it equals the address.
static uint64_t offset_of(const char *path, const char *symbol)
{
	g_autofree char *command = g_strdup_printf("nm '%s'", path);
	g_autofree char *suffix = g_strdup_printf(" %s\n", symbol);
	g_autofree char *listing = NULL;

	g_assert_true(g_spawn_command_line_sync(command, &listing, NULL, NULL, NULL));
	assert_contains(listing, suffix);
	return g_ascii_strtoull(strstr(listing, suffix) - strlen("0000000000000000 T"), NULL, 16);
}

// Stores the module's problem, if any.
static char *name_at(Symbolizer *symbolizer, Binary *binary, uint64_t offset, char **problem)
{
	g_autoptr(GArray) offsets = array_new(uint64_t);
	g_autoptr(Dict) dict = dict_new();

	symbolizer_prepare(symbolizer, binary, g_array_append_val(offsets, offset));
	uint32_t stack = symbolizer_add_frames(symbolizer, binary, offset, dict, 0);
	*problem = g_strdup(dict_string(dict, dict_module(dict, dict->modules.count - 1)->problem));
	return stack_text(dict, stack);
}

static void assert_name(const char *path, uint64_t offset, bool truncate_first, const char *name,
			const char *problem)
{
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(binaries, no_debug_files, NULL);
	g_autoptr(Binary) binary = binaries_add(binaries, open(path, O_RDONLY), "/srv/app", 0);
	g_autofree char *found_problem = NULL;

	g_assert_true(!truncate_first || !truncate(path, 5000));
	g_autofree char *found = name_at(symbolizer, binary, offset, &found_problem);
	g_assert_cmpstr(found, ==, name);
	assert_contains(found_problem, problem);
}

static char *copy_of(const char *path)
{
	g_autofree char *bytes = NULL;
	gsize size;

	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return scratch_file("copy", bytes, (gssize)size);
}

TEST(a_stripped_function_is_its_file_and_start_never_a_neighbour)
{
	g_autofree char *path = workload_path("stacks");
	g_autofree char *stripped = copy_of(path);
	g_autofree char *command = g_strdup_printf("strip --keep-symbol=frameless_leaf '%s'",
						   stripped);
	uint64_t start = offset_of(path, "recurse");
	g_autofree char *expected = g_strdup_printf("app+0x%lx", start);

	g_assert_true(g_spawn_command_line_sync(command, NULL, NULL, NULL, NULL));
	assert_name(path, start + 2, false, "recurse", "");
	assert_name(stripped, start + 2, false, expected, "");
	assert_name(stripped, offset_of(path, "frameless_leaf"), false, "frameless_leaf", "");
}

TEST(an_inlined_lambda_is_named_after_its_function)
{
	g_autofree char *path = workload_path("shapes");
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(binaries, no_debug_files, NULL);
	g_autoptr(Binary) binary = binaries_add(binaries, open(path, O_RDONLY), "/srv/app", 0);
	g_autoptr(GString) found = g_string_new(NULL);
	uint64_t start = offset_of(path, "_ZN8geometry4fillEPVi");

	// A marker for indirect branches may come first.
	for (uint64_t offset = start; offset < start + 8; offset++) {
		g_autofree char *problem = NULL;
		g_autofree char *name = name_at(symbolizer, binary, offset, &problem);
		g_string_append_printf(found, "%s\n", name);
	}
	assert_contains(found->str, "geometry::fill geometry::fill::{lambda}::operator()\n");
}

TEST(a_bad_file_costs_only_its_names_and_says_why)
{
	g_autofree char *path = workload_path("stacks");
	g_autofree char *text = scratch_file("text", "#!/bin/sh\n", -1);
	g_autofree char *shrinking = copy_of(path);

	assert_name(text, 4, false, "app+0x4", "not an ELF file");
	assert_name("/no/such/file", 4, false, "app+0x4", "could not be opened");
	assert_name(shrinking, 0x1100, true, "app+0x1100", "overwritten");
}

// They have no tables of their own, and every short process runs them.
TEST(start_files_have_unwind_rules)
{
	static const char *const functions[] = { "_init",
						 "_fini",
						 "frame_dummy",
						 "__do_global_dtors_aux",
						 "register_tm_clones",
						 "deregister_tm_clones" };
	g_autofree char *path = workload_path("stacks");
	g_autoptr(Object) object = object_open(open(path, O_RDONLY), true, runtimes_open_table,
					       NULL);
	Rule rule, at_entry = rule_plain(REG_SP, 8);

	each(function, functions) {
		g_assert_true(object_rule(object, offset_of(path, *function), &rule));
		g_assert_cmpmem(&rule, sizeof(rule), &at_entry, sizeof(at_entry));
	}
	g_assert_true(object_rule(object, offset_of(path, "_start") + 8, &rule));
	g_assert_cmpuint(rule.flags, ==, RULE_ROOT);
}

// Returns how many of the file's offsets, one in every step, share their rule with a neighbour.
static size_t assert_extents(const char *path, uint64_t from, uint64_t to, uint64_t step)
{
	g_autoptr(Object) object = object_open(open(path, O_RDONLY), true, runtimes_open_table,
					       NULL);
	size_t shared = 0;

	for (uint64_t offset = from, start, end; offset < to; offset += step) {
		Rule rule, other;
		object_rule_extent(object, offset, &start, &end);
		g_assert_true(start <= offset && offset < end);
		if (end - start == 1)
			continue;
		shared++;
		g_assert_true(object_rule(object, offset, &rule));
		for (uint64_t at = start; at < end; at += 1 + (end - 1 - at) / 8) {
			g_assert_true(object_rule(object, at, &other));
			g_assert_cmpmem(&rule, sizeof(rule), &other, sizeof(other));
		}
	}
	return shared;
}

TEST(a_rule_holds_throughout_its_extent)
{
	Dl_info libc;

	g_assert_true(dladdr(gnu_get_libc_version, &libc));
	g_assert_cmpuint(assert_extents(libc.dli_fname, 0x30000, 0x90000, 199), >, 1500);
}

static bool always_code(void *context, uint64_t pc)
{
	return true;
}

static const Rule *random_rule(void *random, uint64_t pc)
{
	static const uint16_t atoms[] = { 0x92, 0x11, 0x06, 0x22, 0x1c, 0x1e, 0x1a, 0x24, 0x2a, 0 };
	static Rule rule;

	rule = (Rule){ g_rand_int_range(random, 0, 50) ? RULE_SIGNAL : 0,
		       g_rand_int_range(random, 0, MAX_CFA_OPS + 1),
		       g_rand_int_range(random, 0, REG_COUNT + 1) };
	for (size_t i = 0; i < MAX_CFA_OPS; i++)
		rule.cfa[i] = (CfaOp){
			g_rand_int_range(random, -300, 300),
			atoms[g_rand_int_range(random, 0, i < 3 ? 2 : G_N_ELEMENTS(atoms))],
			g_rand_int_range(random, 0, REG_COUNT)
		};
	for (size_t i = 0; i < REG_COUNT; i++)
		rule.saved[i] = (Saved){ g_rand_int_range(random, -300, 300), REG_PC - i,
					 g_rand_int_range(random, 0, REG_CFA + 1),
					 g_rand_boolean(random) };
	g_assert_true(rule_is_valid(&rule));
	return &rule;
}

TEST(the_unwinder_stays_within_its_bytes_under_any_rules)
{
	g_autoptr(GRand) random = seeded_random();
	g_autofree uint8_t *bytes = g_malloc0(256);
	uint64_t pcs[MAX_USER_FRAMES];
	size_t count, deepest = 0;

	for (int round = 0; round < 20000; round++) {
		Snapshot snapshot = { .memory = { { 0, 256, bytes },
						  { UINT64_MAX - 3, 4, bytes + 252 } } };
		g_assert_cmpint(unwind(&snapshot, &(RuleSource){ always_code, random_rule, random },
				       pcs, &count),
				!=, UNWIND_COMPLETE);
		deepest = MAX(deepest, count);
	}
	g_assert_cmpuint(deepest, >, 2);
}

TEST(the_latest_mapping_wins_and_a_fork_keeps_its_own)
{
	enum { PAGES = 64 };
	g_autoptr(GRand) random = seeded_random();
	uint64_t expected[PAGES] = {}, at_fork[PAGES];
	AddressSpace *space = NULL;

	for (int round = 1; round < 500; round++) {
		uint64_t start = g_rand_int_range(random, 0, PAGES),
			 end = g_rand_int_range(random, (int)start, PAGES) + 1;
		AddressSpace *child = address_space_ref(space);
		memcpy(at_fork, expected, sizeof(expected));
		address_space_map(&space, (Mapping){ start, end, 1000ULL * round, NULL });
		for (uint64_t page = 0; page < PAGES; page++) {
			const Mapping *now = address_space_find(space, page),
				      *before = address_space_find(child, page);
			expected[page] = page >= start && page < end ?
						 1000ULL * round + page - start :
						 expected[page];
			g_assert_cmpuint(now ? now->offset + page - now->start : 0, ==,
					 expected[page]);
			g_assert_cmpuint(before ? before->offset + page - before->start : 0, ==,
					 at_fork[page]);
		}
		address_space_unref(child);
	}
	address_space_unref(space);
}

TEST(new_kernel_code_never_borrows_an_old_name)
{
	char symbols[] =
		"ffffffff81000000 T _stext\nffffffff81000100 t __pfx_work\n"
		"ffffffff81000110 t work.isra.0\nffffffff81000200 T _etext\nffffffff81000300 D data\n"
		"ffffffffc0000000 t rpc\t[9pnet]\nffffffffc0100000 t bpf_prog_old\t[bpf]\n";
	static const struct {
		uint64_t address;
		const char *name, *module;
	} cases[] = {
		{ 0xffffffff81000120, "work", "[kernel]" },
		{ 0xffffffff81000310, NULL, "[kernel]" },
		{ 0xffffffffc0000010, "rpc", "[9pnet]" },
		{ 0xffffffffc0009000, NULL, "[kernel]" },
		{ 0xffffffffc0100010, "ours", "[bpf]" },
		{ 0xffffffffc0100100, NULL, "[kernel]" },
	};
	g_autoptr(FILE) file = fmemopen(symbols, strlen(symbols), "r");
	g_autoptr(Kallsyms) kallsyms = kallsyms_parse(file,
						      "9pnet 4096 2 9p, Live 0xffffffffc0000000\n");

	kallsyms_add_program(kallsyms, 0xffffffffc0100000, 0x40, "ours");
	each(c, cases) {
		const char *module;
		g_assert_cmpstr(kallsyms_find(kallsyms, c->address, &module), ==, c->name);
		g_assert_cmpstr(module, ==, c->module);
	}
}
