// Whose code a finding blames.
#include "story.h"

#include "classify/owner.h"
#include "convert/import.h"

#define GO_MAIN "main.main|/srv/m.go main.serve|/srv/m.go main.check|/srv/m.go "
#define PYTHON "<module>|/srv/a.py serve|/srv/a.py check|/srv/a.py "

// As from a perf map, whose names have spaces.
static void assert_jit_culprit(const char *caller, const char *callee, bool is_callee)
{
	Story story = story_begin();
	Dict *dict = story.profile->dict;
	Sample *sample = add_sample(story.profile, story.thread, SAMPLE_CPU, 0, MILLISECOND,
				    "main");

	for (int i = 0; i < 2; i++) {
		Frame frame = { .function = dict_add_string(dict, i ? callee : caller),
				.flags = FRAME_MANAGED };
		sample->stack = dict_add_call(dict, sample->stack, &frame);
	}
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	assert_path(report, 1, is_callee ? callee : caller, 1);
}

TEST(the_jvms_library_and_stubs_are_not_the_programs)
{
	const char *caller = "void shop.Cart.pay()";

	assert_jit_culprit(caller, "int java.util.List.indexOf(java.lang.Object)", false);
	assert_jit_culprit(caller, "Ljava/util/List;::indexOf", false);
	assert_jit_culprit(caller, "sun/nio/ch/Net.poll", false);
	assert_jit_culprit(caller, "monitorenter Runtime1 stub", false);
	assert_jit_culprit(caller, "_complete_monitor_locking_Java", false);
	assert_jit_culprit(caller, "java.lang.String shop.Cart.name(int, java.util.Locale)", true);
}

TEST(the_culprit_is_the_caller_of_other_peoples_code)
{
	static const char *const cases[][2] = {
		{ "main.check",
		  GO_MAIN "regexp/syntax.(*parser).push|/usr/lib/go/src/regexp/syntax/parse.go" },
		{ "main.check", GO_MAIN "slices.Sort[a.b/c.D]|slices/sort.go" },
		{ "main.check", GO_MAIN "aeshashbody|/usr/lib/go/src/runtime/asm_amd64.s" },
		{ "main.check",
		  GO_MAIN "a.org/yaml.Load|/home/u/go/pkg/mod/a.org/yaml@v1.2.0/load.go" },
		{ "main.check", GO_MAIN "a.org/yaml.Load|a.org/yaml@v1.2.0/load.go" },
		{ "main.check", GO_MAIN "a.org/yaml.Load|/srv/vendor/a.org/yaml/load.go" },
		{ "check",
		  "main serve check json::parse|/home/u/.cargo/registry/src/x/json-1.0/lib.rs" },
		{ "check", "main serve check JS:*parse_/srv/node_modules/json/index.js" },
		{ "check", PYTHON "load|/venv/lib/python3.12/site-packages/yaml/load.py" },
		{ "check", PYTHON "loads|/usr/lib/python3.12/json/decoder.py" },
		// These only look like a library's.
		{ "shop/time.Add", GO_MAIN "shop/time.Add|/go/src/time/add.go" },
		{ "log.a.org/shop.Add", GO_MAIN "log.a.org/shop.Add|/srv/add.go" },
		{ "ngx_unix_recv", "main serve check ngx_unix_recv|/nginx/src/os/unix/ngx_recv.c" },
		{ "tree_node::insert", "main serve check tree_node::insert" },
		// With none of its own, a script says more than its interpreter.
		{ "loads", "loads|/usr/lib/python3.12/json/decoder.py /usr/lib/libc.so.6`malloc" },
		// An installed program is all under a package manager's paths.
		{ "load",
		  "<module>|/venv/bin/tool.py load|/venv/lib/python3.12/site-packages/tool/a.py "
		  "loads|/venv/lib/python3.12/json/decoder.py /usr/bin/python3`scan" },
		{ "a.org/tool.Run", "main.main|/srv/m.go a.org/tool.Run|a.org/tool@v1.0.0/run.go "
				    "fmt.Sprint|fmt/print.go" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Story story = story_begin();
		work(&story, 10, cases[i][1]);
		g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
		assert_path(report, 1, cases[i][0], 10);
	}
}

static json_t *rank_folded(const char *text)
{
	g_autofree char *path = scratch_file("names.folded", text, -1);
	g_autoptr(Store) store = import_open(path, NULL, NULL);
	g_autoptr(Query) query = query_new();
	Span all;

	g_assert_true(store_span(store, &all, NULL));
	return tell(&(Story){ store_load(store, all, query, NULL) }, &report_rank,
		    "metric=samples");
}

TEST(a_name_is_a_librarys_only_in_its_language)
{
	static const char *const cases[][2] = {
		{ "core::Lexer::next", "main;run;core::Lexer::next" },
		{ "core::text::split", "main;run;core::text::split" },
		{ "alloc::arena::grow", "main;run;alloc::arena::grow;std::vector<int>::resize" },
		{ "app::run", "std::rt::lang_start;app::main;app::run;core::str::from_utf8" },
		{ "app::run", "main;app::run;core::ptr::drop_in_place<app::Job>" },
		{ "app::run", "app::main::{{closure}};app::run;alloc::string::String::push" },
		{ "core::Lexer::next", "std::rt::lang_start;app::run;core::Lexer::next" },
		{ "readBlob", "main;load;readBlob" },
		{ "shop/Db.readBlob",
		  "java/lang/Thread.run_[j];shop/App.run_[j];shop/Db.readBlob_[j]" },
		{ "StubServer.reply", "java/lang/Thread.run_[j];App.run_[j];StubServer.reply_[j]" },
		{ "App.run", "java/lang/Thread.run_[j];App.main_[j];App.run_[j];SafepointBlob" },
		{ "Interpreter", "main;run;Interpreter" },
		{ "rpc_stub", "main;run;rpc_stub" },
		{ "RegExp::match", "main;run;RegExp::match" },
		{ "visit(int, node::Tree)", "main;run;visit(int, node::Tree)" },
		{ "Builtins_print", "main;run;Builtins_print" },
		{ "runtime.Engine.step", "App.main;App.run;runtime.Engine.step" },
		{ "sun.rise", "main.main;main.run;sun.rise" },
		{ "main.run", "main.main;main.run;regexp.Compile;runtime.growslice" },
		{ "syscall.trace", "main (a.py:1);run (a.py:2);syscall.trace (a.py:3)" },
		{ "index/btree.Get", "main.main (/srv/m.go:1);main.run (/srv/m.go:2);"
				     "index/btree.Get (/srv/index/btree/get.go:3)" },
		{ "lend", "main (/a/m.c:1);run (/a/m.c:2);lend (/a/library/loans/src/lend.c:3)" },
		{ "load", "main (/a/m.c:1);run (/a/m.c:2);load (/a/pkg/mod/load.c:3)" },
		{ "load", "main (a.py:1);run (a.py:2);load (/srv/lib/python3_tools/b.py:3)" },
	};

	each(c, cases) {
		g_autofree char *text = g_strconcat((*c)[1], " 10\n", NULL);
		g_autoptr(json_t) report = rank_folded(text);
		g_assert_cmpstr(culprit_of(row(report, "paths", 0)), ==, (*c)[0]);
	}
}

TEST(a_file_is_a_runtimes_only_by_its_whole_name)
{
	static const char *const runtimes[] = {
		"libc.so.6",
		"libc-2.31.so",
		"libc.so.6 (deleted)",
		"ld-2.17.so",
		"ld-linux-x86-64.so.2",
		"libm-2.28.so",
		"ld-musl-aarch64.so.1",
		"libgomp-a34b3233.so.1.0.0",
		"libstd-0123456789abcdef.so",
		"libstdc++.so.6.0.30",
	};
	static const char *const others[] = {
		"ld-proxy",	     "ld-proxy.so",   "libc-client.so.2007e", "libc.sorter",
		"libpthreadpool.so", "libstd-ext.so", "libgompertz.so",	      "libc++filt",
	};

	each(name, runtimes)
		g_assert_cmpint(code_kind_of_module(*name), ==, CODE_RUNTIME);
	each(name, others)
		g_assert_cmpint(code_kind_of_module(*name), ==, CODE_PROGRAM);
}

TEST(without_own_code_the_highest_layer_is_ranked)
{
	static const char *const cases[][3] = {
		{ "start_[k];loop_[k];zero_[k] 60\nstart_[k];scan_[k] 40\n", "zero", "scan" },
		{ "start_[k];zero_[k] 60\nstart_[k];scan_[k] 40\nmain;run;read_[k] 10\n", "zero",
		  "scan" },
		{ "kworker;ret_from_fork_[k];kthread_[k];zero_[k] 60\n"
		  "kworker;ret_from_fork_[k];kthread_[k];scan_[k] 40\n",
		  "zero", "scan" },
		{ "runtime.main;runtime.sweep;zero_[k] 60\nruntime.main;runtime.mark 40\n",
		  "runtime.sweep", "runtime.mark" },
	};

	each(c, cases) {
		g_autoptr(json_t) report = rank_folded((*c)[0]);
		for (int i = 0; i < 2; i++) {
			g_assert_cmpstr(culprit_of(row(report, "paths", i)), ==, (*c)[1 + i]);
			g_assert_cmpint(field_number(row(report, "paths", i), "cost"), ==,
					i ? 40 : 60);
		}
	}
}

TEST(a_frames_own_language_goes_before_what_its_neighbours_suggest)
{
	static const struct {
		const char *caller;
		Language language;
		CodeKind kind;
	} cases[] = {
		{ "main.main", LANGUAGE_UNKNOWN, CODE_RUNTIME },
		{ "main.main", LANGUAGE_JVM, CODE_PROGRAM },
		{ "main", LANGUAGE_UNKNOWN, CODE_PROGRAM },
		{ "main", LANGUAGE_GO, CODE_RUNTIME },
	};

	each(c, cases) {
		g_autoptr(Dict) dict = dict_new();
		Frame caller = { .function = dict_add_string(dict, c->caller) };
		Frame frame = { .function = dict_add_string(dict, "sort.Slice"),
				.language = c->language };
		uint32_t stack = dict_add_call(dict, dict_add_call(dict, 0, &caller), &frame);
		g_autoptr(Owners) owners = owners_new(dict);
		g_assert_cmpint(owners_kind(owners, dict_stack(dict, stack)->frame), ==, c->kind);
	}
}
