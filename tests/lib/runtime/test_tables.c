// The tables of language runtimes.
#include "test.h"

#include "base/clock.h"
#include "runtime/code_map.h"
#include "runtime/code_objects.h"
#include "runtime/cpython/line_table.h"
#include "runtime/jit/parse.h"
#include "runtime/tracker.h"

#include <glib/gstdio.h>
#include <unistd.h>

#define BYTES(text) ((Bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

static Bytes bytes_of(const GByteArray *array)
{
	return (Bytes){ array->data, array->len };
}

static void feed(CodeMap *map, JitParser *parser, Bytes bytes)
{
	g_autoptr(GByteArray) changes = g_byte_array_new();

	jit_parse(parser, bytes, changes);
	code_map_apply(map, bytes_of(changes));
}

TEST(a_perf_map_is_read_as_it_grows)
{
	JitParser parser = { JIT_PERF_MAP };
	g_autoptr(CodeMap) map = code_map_new();

	feed(map, &parser,
	     BYTES("1000 40 old name\r\nnot a line\n0x2000\t0X10  spaced \n1020 8 ne"));
	g_assert_cmpstr(code_map_find(map, 0x1020), ==, "old name");
	g_assert_cmpstr(code_map_find(map, 0x200f), ==, "spaced");
	g_assert_null(code_map_find(map, 0x2010));

	feed(map, &parser, BYTES("w\n"));
	g_assert_cmpstr(code_map_find(map, 0x1020), ==, "new");
	g_assert_null(code_map_find(map, 0x1000));
}

TEST(a_line_that_never_ends_costs_only_itself)
{
	g_autofree char *junk = g_strnfill(10000, 'a');
	JitParser parser = { JIT_PERF_MAP };
	g_autoptr(CodeMap) map = code_map_new();

	feed(map, &parser, (Bytes){ (uint8_t *)junk, strlen(junk) });
	feed(map, &parser, BYTES(" 5 tail\n10 1 next\n"));
	g_assert_cmpstr(code_map_find(map, 0x10), ==, "next");
}

static void announce(CodeMap *map, uint64_t address, const char *name)
{
	g_autofree char *line = g_strdup_printf("%" G_GINT64_MODIFIER "x 1 %s\n", address, name);

	feed(map, &(JitParser){ JIT_PERF_MAP }, (Bytes){ (uint8_t *)line, strlen(line) });
}

TEST(past_the_limit_new_code_and_code_that_runs_keep_their_names)
{
	enum { COUNT = 200100 };
	g_autoptr(CodeMap) map = code_map_new();

	for (uint64_t address = 1; address <= COUNT; address++) {
		announce(map, address, "f");
		if (address % 1000 == 0)
			g_assert_nonnull(code_map_find(map, 1));
	}
	g_assert_nonnull(code_map_find(map, COUNT));
	g_assert_nonnull(code_map_find(map, 1));
	g_assert_null(code_map_find(map, 2));
}

TEST(long_names_with_one_start_stay_apart)
{
	g_autofree char *name = g_strnfill(2000, 'a');
	g_autoptr(CodeMap) map = code_map_new();

	announce(map, 1, name);
	name[1999] = 'b';
	announce(map, 2, name);
	g_assert_cmpstr(code_map_find(map, 1), !=, code_map_find(map, 2));
}

TEST(moved_code_keeps_its_name)
{
	g_autoptr(GByteArray) changes = g_byte_array_new();
	g_autoptr(CodeMap) map = code_map_new();

	code_map_pack_name(changes, 0x100, 0x10, "f");
	code_map_pack_move(changes, 0x108, 0x10, 0x100);
	code_map_pack_move(changes, 0x300, 0x10, 0x200);
	code_map_apply(map, bytes_of(changes));
	g_assert_cmpstr(code_map_find(map, 0x117), ==, "f");
	g_assert_null(code_map_find(map, 0x100));
	g_assert_null(code_map_find(map, 0x300));
}

TEST(a_name_that_a_worker_sent_cut_or_too_long_is_left_out)
{
	g_autoptr(GByteArray) changes = g_byte_array_new();
	g_autoptr(CodeMap) map = code_map_new();
	g_autofree char *more = g_strnfill(512, 'a');

	code_map_pack_name(changes, 1, 1, "f");
	g_byte_array_set_size(changes, changes->len - 1);
	code_map_apply(map, bytes_of(changes));
	g_byte_array_append(changes, (guint8 *)more, strlen(more) + 1);
	code_map_apply(map, bytes_of(changes));
	g_assert_null(code_map_find(map, 1));
}

TEST(a_code_object_that_a_worker_sent_cut_is_left_out)
{
	g_autoptr(GByteArray) packed = g_byte_array_new();
	g_autoptr(CodeObjects) codes = code_objects_new();

	code_object_pack(&(CodeObject){ "f", "f.py", 100, 7, 1, &(LineRow){ 2, 8 } }, packed);
	for (size_t size = 0; size < packed->len; size++)
		code_objects_add(codes, 1, (Bytes){ packed->data, size });
	g_assert_cmpstr(code_objects_find(codes, 1, RUNTIME_CPYTHON)->function, ==, "[python]");

	code_objects_add(codes, 1, bytes_of(packed));
	const CodeObject *code = code_objects_find(codes, 1, RUNTIME_CPYTHON);
	g_assert_cmpstr(code->file, ==, "f.py");
	g_assert_cmpuint(code_object_line(code, 98), ==, 7);
	g_assert_cmpuint(code_object_line(code, 101), ==, 8);
	g_assert_cmpuint(code_object_line(code, 102), ==, 0);
}

static uint32_t python_line(uint32_t minor, Bytes table, uint64_t place)
{
	g_autoptr(GArray) rows = python_line_rows(minor, table, 10);

	return code_object_line(&(CodeObject){ .row_count = rows->len, (LineRow *)rows->data },
				place);
}

TEST(python_line_tables_of_both_kinds)
{
	static const uint32_t lines[] = { 11, 11, 0, 8, 0 };
	// Two instructions one line on, one without a line, and one three lines back.
	Bytes older = BYTES("\x04\x01\x02\x80\x02\xfd"), newer = BYTES("\xd9\x04\x05\xf8\xe8\x07");

	each(line, lines) {
		g_assert_cmpuint(python_line(10, older, line - lines), ==, *line);
		g_assert_cmpuint(python_line(13, newer, 2 * (line - lines)), ==, *line);
	}
}

static void apply_record(void *map, struct record *record)
{
	const struct decoded_record *decoded = (void *)record;

	g_assert_cmpint(record->type, ==, RECORD_CODE_RANGES);
	code_map_apply(map, (Bytes){ decoded->data, decoded->bytes });
	record_free(record);
}

// Of this process.
static void sample_with_perf_map(RuntimeTracker *tracker, ProcessRuntimes *process,
				 const char *text)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
	g_autofree struct event *event = RECORD_NEW(event, RECORD_CPU, monotonic_ns(),
						    sizeof(struct stack));

	event->who = (struct identity){
		.start_ns = 1, .pid = getpid(), .tid = getpid(), .uid = geteuid()
	};
	event->flags = EVENT_STACK;
	g_assert_true(g_file_set_contents(path, text, -1, NULL));
	runtimes_update(tracker, process, event);
	g_remove(path);
}

TEST(a_perf_map_is_followed_through_both_workers)
{
	g_autofree struct map_record *anonymous = RECORD_NEW(map_record, RECORD_MAP, 1, 1);
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(CodeMap) map = code_map_new();
	g_autoptr(RuntimeTracker) tracker =
		runtime_tracker_new(binaries, (RuntimeHooks){ apply_record, map });
	ProcessRuntimes process = {};

	g_assert_true(runtimes_attach(tracker, &process, anonymous));
	sample_with_perf_map(tracker, &process, "10 8 first\n20 8 sec");
	g_assert_cmpstr(code_map_find(map, 0x10), ==, "first");
	g_assert_null(code_map_find(map, 0x20));
	sample_with_perf_map(tracker, &process, "10 8 first\n20 8 second\n30 8 half");
	g_assert_cmpstr(code_map_find(map, 0x20), ==, "second");
	sample_with_perf_map(tracker, &process, "10 8 written anew\n");
	g_assert_cmpstr(code_map_find(map, 0x10), ==, "written anew");
	g_assert_null(code_map_find(map, 0x30));
	runtimes_detach(&process);
}
