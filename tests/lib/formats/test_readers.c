// The readers of text, line by line. test_perf_script.py has real files from perf.
#include "test.h"

#include "convert/import.h"
#include "formats/readers.h"
#include "formats/writers.h"

#define WORK_FRAMES                                 \
	"\t            1189 work+0x19 (/bin/app)\n" \
	"\t            1200 main+0x20 (/bin/app)\n\n"
#define WORK_SAMPLE "app 7 [001] 5.000000: 250 cpu-clock:\n" WORK_FRAMES

static Profile *parse_bytes(const void *data, size_t size, GError **err)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	return import_parse(bytes, "in", err);
}

static Profile *parse(const char *text)
{
	g_autoptr(GError) error = NULL;
	Profile *profile = parse_bytes(text, strlen(text), &error);

	g_assert_no_error(error);
	return profile;
}

static void assert_folds(const Profile *profile, Metric metric, const char *expected)
{
	g_autoptr(GBytes) bytes = folded_write(profile, metric);
	g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL) ?: "",
					  g_bytes_get_size(bytes));
	g_assert_cmpstr(text, ==, expected);
}

static void assert_reads(const char *text, const char *expected)
{
	g_autoptr(Profile) profile = parse(text);
	assert_folds(profile, profile_default_metric(profile), expected);
}

static void assert_refused(const char *text, const char *words)
{
	g_autoptr(GError) error = NULL;

	g_assert_null(parse_bytes(text, strlen(text), &error));
	assert_contains(error->message, words);
}

static const Sample *first_sample(const Profile *profile)
{
	return &g_array_index(profile->samples, Sample, 0);
}

static const Frame *first_leaf(const Profile *profile)
{
	return dict_frame(profile->dict,
			  dict_stack(profile->dict, first_sample(profile)->stack)->frame);
}

TEST(any_thread_name_with_any_columns)
{
	static const char *const names[] = {
		"pool 1 worker", "[NET 0]", "x",      "a;b", "",
		"face 7",	 "# 1",	    "v 1.0:", "12",  "[003]",
	};
	static const struct {
		const char *columns;
		uint32_t pid, cpu;
		uint64_t weight;
	} layouts[] = {
		{ "    7 [001]     5.000000:        250 cpu-clock:", 0, 1, 250 },
		{ "    7     5.000000:        250 cpu-clock:pppH:", 0, CPU_UNKNOWN, 250 },
		{ "    6/7     [001]     5.000000000:        250 cycles:u:", 6, 1, 250 },
		{ "    6/7         5.000000: cycles:", 6, CPU_UNKNOWN, 1 },
		{ "    7     5.000000:        250", 0, CPU_UNKNOWN, 250 },
	};
	static const char *const forms[] = {
		"%s %s \n" WORK_FRAMES,
		"%16s %s              1189 work+0x19 (/bin/app)\n",
	};

	each(name, names)
		each(layout, layouts)
			each(form, forms) {
				g_autofree char *text = g_strdup_printf(*form, *name,
									layout->columns);
				g_autoptr(Profile) profile = parse(text);
				const Sample *sample = first_sample(profile);
				const Thread *thread = dict_thread(profile->dict, sample->thread);

				g_assert_cmpuint(profile->samples->len, ==, 1);
				g_assert_cmpstr(dict_label(profile->dict, sample->thread,
							   LABEL_THREAD),
						==, *name);
				g_assert_true(thread->tid == 7 && thread->pid == layout->pid);
				g_assert_true(sample->time_ns == 5 * SECOND &&
					      sample->cpu == layout->cpu);
				g_assert_cmpuint(sample->weight, ==, layout->weight);
				g_assert_cmpstr(dict_string(profile->dict,
							    first_leaf(profile)->function),
						==, "work");
			}
}

TEST(frames_whose_names_and_paths_hold_parentheses)
{
	static const struct {
		const char *line, *function, *module;
		uint32_t flags;
	} cases[] = {
		{ "1189 Task<void (*)(int)>::work+0x19 (/my programs (old)/a b)",
		  "Task<void (*)(int)>::work", "/my programs (old)/a b" },
		{ "1189 operator() (/lib/a.so (deleted))", "operator()", "/lib/a.so (deleted)" },
		{ "1189 f(int (*)(char))", "f(int (*)(char))", "" },
		{ "1189 f+0x2 (/odd :)/a)", "f", "/odd :)/a" },
		{ "1189 [unknown] (/lib/libz.so.1)", "[libz.so.1]", "/lib/libz.so.1",
		  FRAME_UNNAMED },
		{ "0 [unknown] ([unknown])", "[unknown]", "", FRAME_UNNAMED },
		{ "1189 inner+0x4 (inlined)", "inner", "", FRAME_INLINED },
		{ "ffffffff81000000 vfs_read+0x1 ([kernel.kallsyms])", "vfs_read",
		  "[kernel.kallsyms]", FRAME_KERNEL },
		{ "7f00 JS:*run /app/a.js:3:9+0x1 (/tmp/perf-9.map)", "JS:*run /app/a.js:3:9",
		  "/tmp/perf-9.map", FRAME_MANAGED },
	};

	each(c, cases) {
		g_autofree char *text = g_strconcat("app 7 5.0: 1 cycles:\n\t", c->line, NULL);
		g_autoptr(Profile) profile = parse(text);
		const Dict *dict = profile->dict;
		const Frame *frame = first_leaf(profile);

		g_assert_cmpstr(dict_string(dict, frame->function), ==, c->function);
		g_assert_cmpstr(dict_string(dict, dict_module(dict, frame->module)->path), ==,
				c->module);
		g_assert_cmpuint(frame->flags, ==, c->flags);
	}
}

TEST(each_event_is_a_metric_and_each_sample_weighs_its_period)
{
	g_autoptr(Profile) profile = parse(
		"# ========\n# cmdline : perf record\n#\n"
		"app 7 4.9: 3 page-faults/period=3/:\n" WORK_FRAMES WORK_SAMPLE
		"app 7 5.1: 50 cpu-clock:\n" WORK_FRAMES
		"app 7 5.2: syscalls:sys_enter_read: fd: 0x3\n\n");

	g_assert_cmpuint(profile_default_metric(profile), ==, METRIC_CPU);
	assert_folds(profile, METRIC_CPU, "app;main;work 300\n");
	assert_folds(profile, metric_id("page-faults"), "app;main;work 3\n");
	assert_folds(profile, metric_id("syscalls:sys_enter_read"), "app;[no stack] 1\n");
	g_assert_false(profile_offers(profile, METRIC_BLOCKED));
}

TEST(a_wait_runs_from_the_switch_away_to_the_switch_back)
{
	g_autoptr(Profile) profile = parse(
		"app 7 [000] 1.000000: sched:sched_switch: prev_comm=app prev_pid=7 prev_prio=120 "
		"prev_state=S ==> next_comm=db next_pid=8 next_prio=120\n" WORK_FRAMES
		"db 8 [000] 1.030000: sched:sched_waking: comm=app pid=7 prio=120 target_cpu=000\n"
		"\t1 reply+0x1 (/bin/db)\n"
		"db 8 [000] 1.032000: sched:sched_switch: db:8 [120] X ==> app:7 [120]\n");

	assert_folds(profile, METRIC_BLOCKED, "app;main;work 30000000\n");
	assert_folds(profile, METRIC_RUNNABLE, "app;main;work 2000000\n");
	g_assert_cmpuint(first_sample(profile)->peer.tid, ==, 8);
}

TEST(folded_stacks_of_several_tools)
{
	static const char *const cases[][2] = {
		{ "a;b 2\na 1\na;b 3", "a 1\na;b 5\n" },
		{ "a;f(int, char) const 2\nworker 7 3\n", "a;f(int, char) const 2\nworker_7 3\n" },
		{ "# by a tool\n\n  a;b\t2  \n#1;b 4\n", "#1;b 4\na;b 2\n" },
		{ "a;b 2.0\na;c 1.5\na;d 0\n", "a;b 2\na;c 1.5\n" },
		{ "a .25\nb 1.5e3\nc 2E-3\nd +7.\n", "a 0.25\nb 1500\nc 0.002\nd 7\n" },
		{ "a 4e-30\nb 1.5e-30\n", "a 4e-30\nb 15e-31\n" },
		{ "a 3e30\nb 1000000000000000000000000000000\n",
		  "a 3000000000000000e15\nb 1000000000000000e15\n" },
		{ "a 72057594037927935\nb 1\n", "a 72057594037927935\nb 1\n" },
		{ "a 1000\nb 1e-40\n", "a 1000\nb 0.000000000001\n" },
		{ "a 0.5 0.25\nb 1 2\n", "a 0.25\nb 2\n" },
		{ "a;b 2 5\na;c 1 0\n", "a;b 5\n" },
		{ "p/A.f_[0];p/A.g_[i];read_[k] 2\np/A.f_[j];p/A.g_[1];read_[k] 3\n",
		  "p/A.f;p/A.g;read_[k] 5\n" },
		{ "[main tid=12];p/A.f 2\n", "p/A.f 2\n" },
		{ "a;;b 1\n", "a;[unknown];b 1\n" },
	};

	each(c, cases)
		assert_reads((*c)[0], (*c)[1]);
}

TEST(frames_with_source_lines)
{
	static const struct {
		const char *text, *function, *file;
		uint32_t line;
	} cases[] = {
		{ "run (app/my jobs.py:12) 1", "run", "app/my jobs.py", 12 },
		{ "run (app/my jobs.py) 1", "run", "app/my jobs.py", 0 },
		{ "shop/Cart$Line.total:31_[j] 1", "shop/Cart$Line.total", "shop/Cart.java", 31 },
		{ "shop.Cart.<init>:7 1", "shop.Cart.<init>", "shop/Cart.java", 7 },
		{ "Main.main:0 1", "Main.main", "", 0 },
		{ "a.js:3 1", "a.js:3", "", 0 },
		{ "kworker/0:1 1", "kworker/0:1", "", 0 },
		{ "a 7 5.0: cycles:\n\t1 f (/a)\n  a b.c:9\n", "f", "a b.c", 9 },
	};

	each(c, cases) {
		g_autoptr(Profile) profile = parse(c->text);
		const Frame *frame = first_leaf(profile);

		g_assert_cmpstr(dict_string(profile->dict, frame->function), ==, c->function);
		g_assert_cmpstr(dict_string(profile->dict, frame->file), ==, c->file);
		g_assert_cmpuint(frame->line, ==, c->line);
	}
}

TEST(files_as_they_are_saved_read_like_clean_ones)
{
	static const char *const texts[] = { WORK_SAMPLE WORK_SAMPLE,
					     "app;main;work 200\napp;main;work 300\n" };
	static const char *const edits[][2] = {
		{ "\n", "\r\n" },	    { "\n", "\r" },	      { "\n", "\r\r\n" },
		{ "\n", " \t\n" },	    { "\n", "\n\n" },	      { "\n\n", "\n" },
		{ "\t", "    " },	    { "\t            ", "" }, { "\n", "\n  " },
		{ "\n", "\n\xef\xbb\xbf" },
	};
	static const char *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE" };

	each(text, texts)
		each(edit, edits)
			each(encoding, encodings) {
				g_autoptr(GString) saved = g_string_new(*text);
				size_t size;

				g_string_replace(saved, (*edit)[0], (*edit)[1], 0);
				g_autofree char *bytes =
					g_convert(g_string_prepend(saved, "\xef\xbb\xbf")->str, -1,
						  *encoding, "UTF-8", NULL, &size, NULL);
				g_autoptr(Profile) profile = parse_bytes(bytes, size, NULL);
				g_assert_nonnull(profile);
				assert_folds(profile, profile_default_metric(profile),
					     "app;main;work 500\n");
			}
}

TEST(a_line_that_cannot_be_read_is_named)
{
	static const char *const cases[][2] = {
		{ "a;b 1\n\na;c\n", "in, line 3 (\"a;c\"): a folded stack must end in" },
		{ "a;b 1\na;c 1,234\n", "line 2" },
		{ "a;b 1\na;c -4\n", "line 2 (\"a;c -4\"): it has negative values" },
		{ "a;b 1\na;c 1e999\n", "line 2" },
		{ "a;b 1\na;c 1e-99999\n", "line 2" },
		{ "a;b 1\na;c NaN\n", "line 2" },
		{ "app 7 cycles:\n" WORK_FRAMES "Warning:\n", "line 5" },
		{ "a;b 1\n\x1b[2J\n", "\\x1b[2J" },
		{ "Dear reader\n", "line 1 (\"Dear reader\"): this is neither" },
		{ WORK_SAMPLE "Warning:\n" WORK_SAMPLE, "line 5 (\"Warning:\")" },
		{ WORK_SAMPLE "app 7 [001] 5.00", "line 5" },
		{ WORK_FRAMES WORK_SAMPLE, "line 1" },
		{ " \n\n", "is empty" },
		{ "# nothing\n", "no samples" },
	};

	each(c, cases)
		assert_refused((*c)[0], (*c)[1]);
}

TEST(the_deepest_stack_is_read_and_a_deeper_one_refused)
{
	static const char *const forms[][3] = {
		{ "f", ";f", " 1\n" },
		{ "a 7 5.0: cycles:\n\t1 f (/a)\n", "\t1 f (/a)\n", "" },
	};

	each(form, forms) {
		g_autoptr(GString) text = g_string_new((*form)[0]);
		for (int depth = 1; depth < MAX_IMPORT_DEPTH; depth++)
			g_string_append(text, (*form)[1]);
		g_autofree char *deepest = g_strconcat(text->str, (*form)[2], NULL);
		g_autofree char *deeper = g_strconcat(text->str, (*form)[1], (*form)[2], NULL);
		profile_free(parse(deepest));
		assert_refused(deeper, "more than 16,384 frames");
	}
}

// Any name that we write comes back as one frame.
TEST(our_folded_stacks_keep_their_shape_and_values)
{
	static const char *const pieces[] = { ";",  " ", "\n", "\r", "#", "7",
					      "e1", "é", "(",  ":",  "a" };
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < 500; round++) {
		g_autoptr(Profile) profile = profile_new();
		g_autoptr(GString) name = g_string_new(NULL);
		for (int count = g_rand_int_range(random, 0, 6); count > 0; count--)
			g_string_append(name, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
		Sample *sample = add_sample(profile, add_thread(profile, name->str, 1, 1),
					    SAMPLE_CPU, 0, round + 1, "main");
		sample->stack = dict_add_marker(profile->dict, sample->stack, name->str, 0);

		g_autoptr(GBytes) text = folded_write(profile, METRIC_CPU);
		g_autoptr(Profile) read = import_parse(text, "in", NULL);
		g_autoptr(GArray) frames = array_new(uint32_t);
		g_test_message("%s", name->str);
		g_assert_cmpuint(read->samples->len, ==, 1);
		g_assert_cmpuint(first_sample(read)->weight, ==, round + 1);
		dict_stack_frames(read->dict, first_sample(read)->stack, frames);
		g_assert_cmpuint(frames->len, ==, 3);
	}
}

TEST(names_that_differ_stay_apart)
{
	g_autofree char *start = g_strnfill(MAX_STRING_BYTES, 'x');
	g_autofree char *long_one = g_strconcat(start, "1", NULL);
	g_autofree char *long_other = g_strconcat(start, "2", NULL);
	const char *const pairs[][2] = {
		{ "load all", "load\u00a0all" },
		{ "caf\xe9", "caf\xe8" },
		{ "ab", "a\ufeffb" },
		{ "a  b", "a b" },
		{ "f.cold", "f" },
		{ "f@v1", "f@v2" },
		{ "_Zone", "_Zone.cold" },
		{ long_one, long_other },
	};
	static const char *const forms[] = {
		"main;%s 70\nmain;%s 30\n",
		"a 7 5.0: 70 cycles:\n\t1 %s (/a)\n\na 7 5.1: 30 cycles:\n\t1 %s (/a)\n",
	};

	each(pair, pairs)
		each(form, forms) {
			g_autofree char *text = g_strdup_printf(*form, (*pair)[0], (*pair)[1]);
			g_autoptr(Profile) profile = parse(text);
			g_assert_cmpuint(first_sample(profile)[0].stack, !=,
					 first_sample(profile)[1].stack);
		}
}

TEST(a_no_break_space_that_may_part_columns_is_named)
{
	static const char *const cases[][2] = {
		{ "a;b 1\na;c\u00a02\n", "line 2" },
		{ "a;b 1\n\u00a0a;c 2\n", "line 2" },
		{ "a;b\u00a0 1\n", "line 1" },
		{ WORK_SAMPLE "app 7 [001] 5.1: 250 cpu-clock:\n\u00a0\u00a01189 work (/bin/app)\n",
		  "line 6" },
	};

	each(c, cases) {
		assert_refused((*c)[0], (*c)[1]);
		assert_refused((*c)[0], "no-break space");
	}
}

TEST(symbols_are_demangled_in_every_text)
{
	static const char *const cases[][2] = {
		{ "_ZN4cart5totalEi", "cart::total" },
		{ "__ZN4cart5totalEi", "cart::total" },
		{ "_ZN4cart5totalEi.cold", "cart::total" },
		{ "_ZN4cart5totalEi@plt", "cart::total@plt" },
		{ "libc++.so`_ZN4cart5totalEi", "libc++.so`cart::total" },
		{ "_RNvCsab12_4cart5total", "cart::total" },
		{ "_ZN4cart5total17h0123456789abcdefE", "cart::total" },
		{ "_$LT$T$u20$as$u20$cart..Sum$GT$::total::h0123456789abcdef",
		  "<T as cart::Sum>::total" },
		{ "_Run", "_Run" },
	};
	static const char *const forms[] = { "%s 1\n", "a 7 5.0: cycles:\n\t1 %s+0x4 (/a)\n" };

	each(c, cases)
		each(form, forms) {
			g_autofree char *text = g_strdup_printf(*form, (*c)[0]);
			g_autoptr(Profile) profile = parse(text);
			g_assert_cmpstr(dict_string(profile->dict, first_leaf(profile)->function),
					==, (*c)[1]);
		}
}

// Each template argument holds the one before it twice.
TEST(a_symbol_that_would_grow_to_gigabytes_stays_mangled)
{
	g_autoptr(GString) text = g_string_new("_Z1fI1aIiiE");

	for (const char *before = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *before; before++)
		g_string_append_printf(text, "S0_IS%c_S%c_E", *before, *before);
	g_string_append(text, "Evv 1\n");
	assert_reads(text->str, text->str);
}

TEST(one_event_on_several_kinds_of_core_is_one_metric)
{
	static const struct {
		const char *one, *other, *metric;
		bool is_same;
	} cases[] = {
		{ "cpu_atom/cycles/", "cpu_core/cycles/", "cycles", true },
		{ "cpu_core/cycles:Pu/", "cpu_atom/cycles:Pu/", "cycles:Pu", true },
		{ "cpu_core/cycles/ppp", "cpu_atom/cycles/pp", "cycles:ppp", true },
		{ "big_0/stalls,period=9/u", "small_1/stalls,period=5/u", "stalls:u", true },
		{ "cpu_core/cycles/u", "cpu_atom/cycles/k", "cycles:u", false },
		{ "cpu_core/cycles/", "cpu_core/instructions/", "cycles", false },
		{ "cpu/cycles,period=9/", "cpu/cycles,period=5/", "cycles", false },
		{ "cpu_core/event=0x3c/", "cpu_atom/event=0x3c/", "cpu_core/event=0x3c/", false },
		{ "cpu/cycles/", "cycles", "cycles", false },
	};

	each(c, cases) {
		g_autofree char *text = g_strdup_printf("app 7 5.0: 30 %s:\n" WORK_FRAMES
							"app 7 5.1: 4 %s:\n" WORK_FRAMES,
							c->one, c->other);
		g_autoptr(Profile) profile = parse(text);

		g_assert_cmpuint(profile->metrics->len, ==, c->is_same ? 1 : 2);
		assert_folds(profile, metric_id(c->metric),
			     c->is_same ? "app;main;work 34\n" : "app;main;work 30\n");
	}
}

// Widths and order are those of perf_sample__fprintf_start() and process_event() in perf.
static void append_header(GString *text, unsigned columns, const char *comm, bool has_chain)
{
	static const char *const later[] = {
		"   71 ",	  "[002] ",	 "U     ",   "2026-01-31 03:10:05.000001 ",
		"    5.000000: ", "       250 ", "cycles: ",
	};

	if (columns & 1)
		g_string_append_printf(text, has_chain ? "%s " : "%16s ", comm);
	for (size_t i = 0; i < G_N_ELEMENTS(later); i++)
		g_string_append(text, columns & 2 << i ? later[i] : "");
}

TEST(any_choice_of_columns_gives_the_same_stacks)
{
	enum { COMM = 1, TID = 2, MISC = 8, TIME = 32, PERIOD = 64, ALL = 255 };
	static const char *const names[] = { "face 7", "tmux: server", "dd" };
	static const char *const trailers[] = { "", " ABI:2    AX:0x1 ", "        1a2b3c4d",
						" ilen: 1 insn: c3", " 4K" };

	for (unsigned columns = 0; columns <= ALL; columns++)
		for (int has_chain = 0; has_chain < 2 && (columns & COMM || !(columns & MISC));
		     has_chain++) {
			g_autoptr(GString) text = g_string_new(NULL);
			const char *trailer = trailers[columns % G_N_ELEMENTS(trailers)];
			each(name, names) {
				append_header(text, columns, *name, has_chain);
				g_string_append(text,
						has_chain ? "\n" WORK_FRAMES :
							    "             1189 work (/bin/app)\n");
				g_string_append_printf(g_string_truncate(text, text->len - 1),
						       "%s\n", trailer);
			}
			g_test_message("%s", text->str);
			g_autoptr(Profile) profile = parse(text->str);
			g_assert_cmpuint(profile->samples->len, ==, G_N_ELEMENTS(names));
			g_assert_cmpint(profile_has_times(profile), ==, !!(columns & TIME));
			for (guint i = 0; i < profile->samples->len; i++) {
				const Sample *sample = first_sample(profile) + i;
				g_autofree char *stack = stack_text(profile->dict, sample->stack);
				g_assert_cmpstr(stack, ==, has_chain ? "main work" : "work");
				g_assert_cmpuint(sample->weight, ==, columns & PERIOD ? 250 : 1);
				// Before a time, the last number is always taken for an id.
				if (columns & COMM && (i || columns & TID || !(columns & TIME)))
					g_assert_cmpstr(dict_label(profile->dict, sample->thread,
								   LABEL_COMM),
							==, names[i]);
			}
		}
}

#define BYTES(text) text, sizeof(text) - 1

TEST(a_format_that_is_not_read_is_refused_as_what_it_is)
{
	static const struct {
		const char *data;
		size_t size;
		const char *words;
	} cases[] = {
		{ BYTES("PERFILE2h\0"), "perf script -i" },
		{ BYTES("FLR\0\0\2\0\1"), "(JFR)" },
		{ BYTES("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0"), "legacy binary form" },
		{ BYTES("heap profile: 2: 64 [2: 64] @ heap_v2/524288\n"), "gperftools" },
		{ BYTES("heap profile: 2: 64 [2: 64] @ heap/1048576\n"), "without ?debug=" },
		{ BYTES("threadcreate profile: total 4\n"), "without ?debug=" },
		{ BYTES("--- contentionz 1 ---\n"), "legacy text form" },
		{ BYTES("heap_v2/524288\n  t*: 1: 8 [0: 0]\n"), "jemalloc" },
		{ BYTES("{\r\n \"$schema\": \"https://www.speedscope.app/file-format-schema.json\""),
		  "speedscope's" },
		{ BYTES("{\"nodes\":[{\"id\":1,\"callFrame\":{"), ".cpuprofile" },
		{ BYTES("[\n {\"pid\": 1, \"ph\": \"B\""), "Trace Event" },
		{ BYTES("{\"name\": 1}"), "is JSON" },
		{ BYTES("version: 1\ncreator: x\n\nevents: Ir\n"), "callgrind" },
		{ BYTES("#\n# Samples: 9 of event 'cycles'\n"), "`perf report`" },
		{ BYTES("Attaching 2 probes...\n"), "bpftrace" },
		{ BYTES("<?xml version=\"1.0\"?>\n<!DOCTYPE svg"), "flame graph" },
	};

	each(c, cases) {
		g_autoptr(GError) error = NULL;
		g_assert_null(parse_bytes(c->data, c->size, &error));
		assert_contains(error->message, c->words);
	}
	assert_reads("{main};run 1\n", "{main};run 1\n");
	assert_reads("Nettrace;run 1\n", "Nettrace;run 1\n");
}
