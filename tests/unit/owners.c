// Whose code a finding blames.
#include "story.h"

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
