// JavaScript's names, and Node's library.
#include "base/text.h"
#include "runtime/v8/v8.h"

#include <string.h>

static bool has_v8_name(const char *function)
{
	return text_matches_glob("v8::* Builtins_JSEntry* Builtins_InterpreterEntryTrampoline",
				 function);
}

static bool is_v8_builtin(const FrameName *name)
{
	return g_str_has_prefix(name->function, "Builtins_");
}

// V8 writes KIND:NAME PATH, and Node's own paths begin with node:. C++ has its colons in pairs.
static bool is_from_node(const FrameName *name)
{
	const char *path = strstr(name->function, " node:");

	if (g_str_has_prefix(name->file, "node:"))
		return true;
	return name->may_be_jitted &&
	       ((path && path[strlen(" node:")] != ':') ||
		(text_matches_glob("Builtin:* BytecodeHandler:* RegExp:* Stub:*", name->function) &&
		 strchr(name->function, ':')[1] != ':'));
}

// A JIT's name holds its path.
static bool is_node_module(const FrameName *name)
{
	return strstr(name->file, "/node_modules/") || strstr(name->function, "/node_modules/") ||
	       g_str_has_prefix(name->file, "/usr/share/nodejs/");
}

static bool runs_promises(const FrameName *name)
{
	return g_str_has_prefix(name->function, "node::SpinEventLoop");
}

static const WaitSign waits[] = {
	{ WAIT_COLLECTION, "v8::internal::Heap::CollectGarbage" },
	{},
};

const LanguageTraits javascript_traits = {
	.language = LANGUAGE_JAVASCRIPT,
	.endings = ".js .mjs .cjs .ts",
	.has_name = has_v8_name,
	.libraries = "libnode",
	.programs = "node nodejs",
	.runtime_name = "the JavaScript engine",
	.runs_tasks = runs_promises,
	.is_library = is_v8_builtin,
	.is_surely_library = is_from_node,
	.is_dependency = is_node_module,
	.waits = waits,
};

const RuntimeNotes v8_notes = {
	.unknown_version =
		"A Node of an unknown version shows only native frames; dwell knows Node 20 to 26. For others, run node with --perf-basic-prof and --interpreted-frames-native-stack.",
	.partial =
		"lacks JavaScript frames, or shows them as [javascript]. The usual causes are a program that had only just started or was about to end, and code that was freed at once.",
};
