#include "analysis/owner.h"

#include "base/text.h"

#include <string.h>

typedef enum { UNSEEN, RUNTIME, SYSTEM_LIBRARY, PROGRAM } Grade;

static bool matches_any(const char *text, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (g_pattern_match_simple(*patterns, text))
			return true;
	return false;
}

static Grade grade_module(const char *path)
{
	static const char *const runtimes[] = {
		"libc.so*",	"libc-*",	"libm.so*",	"libpthread*", "ld-*",
		"libstdc++*",	"libc++*",	"libgcc_s*",	"librt.so*",   "libdl.so*",
		"libjemalloc*", "libtcmalloc*", "libmimalloc*", "libgomp*",    "libjvm.so",
		"libjli.so",	"libjava.so",	"libnode.so*",	"libstd-*",    "[*]",
		NULL,
	};
	// Deeper directories hold one program's own libraries and plugins.
	static const char *const shared[] = { "/lib",	  "/lib64",	"/lib/*-linux-*",
					      "/usr/lib", "/usr/lib64", "/usr/lib/*-linux-*",
					      NULL };
	g_autofree char *directory = g_path_get_dirname(path);

	if (matches_any(text_basename(path), runtimes))
		return RUNTIME;
	const char *last = text_basename(directory);
	return strstr(path, ".so") && matches_any(directory, shared) &&
			       (g_str_has_prefix(last, "lib") || strstr(last, "-linux-")) ?
		       SYSTEM_LIBRARY :
		       PROGRAM;
}

// Library code that was inlined or linked into the program.
static bool is_borrowed(const char *function, const char *file)
{
	static const char *const files[] = { "/usr/include/*",
					     "/usr/lib/gcc/*",
					     "/usr/lib/llvm*",
					     "/rustc/*",
					     "*/library/*/src/*",
					     "<frozen *",
					     "*/lib/python3*",
					     "*/src/runtime/*",
					     "*/src/syscall/*",
					     "*/src/os/*",
					     "*/src/time/*",
					     "*/src/sync/*",
					     NULL };
	static const char *const functions[] = {
		"*@plt",	 "_start",    "std::*",	   "core::*",	"alloc::*",   "<std::*",
		"<core::*",	 "<alloc::*", "runtime.*", "syscall.*", "internal/*", "__libc_*",
		"__gnu_cxx::*",	 "* java.*",  "* jdk.*",   "*node:*",	"Builtin*",   "Interpreter",
		"StubRoutines*", "call_stub", NULL
	};
	return matches_any(file, files) || matches_any(function, functions);
}

struct Grader {
	const Dict *dict;
	uint8_t *frames, *modules; // Grade
	bool *has_lines;	   // for each module
};

Grader *grader_new(const Dict *dict)
{
	Grader grader = { dict, g_malloc0(dict->frames.count), g_malloc0(dict->modules.count),
			  g_new0(bool, dict->modules.count) };

	for (uint32_t i = 1; i < dict->frames.count; i++)
		grader.has_lines[dict_frame(dict, i)->module] |= dict_frame(dict, i)->line > 0;
	return g_memdup2(&grader, sizeof(grader));
}

void grader_free(Grader *grader)
{
	g_free(grader->frames);
	g_free(grader->modules);
	g_free(grader->has_lines);
	g_free(grader);
}

static Grade grade_frame(Grader *grader, uint32_t index)
{
	const Dict *dict = grader->dict;
	const Frame *frame = dict_frame(dict, index);

	if (!frame->function || frame->flags & (FRAME_KERNEL | FRAME_MARKER) ||
	    is_borrowed(dict_string(dict, frame->function), dict_string(dict, frame->file)))
		return RUNTIME;
	if (!frame->module)
		return frame->flags & FRAME_UNNAMED ? RUNTIME : PROGRAM;
	if (!grader->modules[frame->module])
		grader->modules[frame->module] =
			grade_module(dict_string(dict, dict_module(dict, frame->module)->path));
	// In a program that has lines, code without them came from a static library.
	if (grader->has_lines[frame->module] && !frame->file)
		return MIN(grader->modules[frame->module], SYSTEM_LIBRARY);
	return grader->modules[frame->module];
}

static Grade grade(Grader *grader, uint32_t frame)
{
	if (!grader->frames[frame])
		grader->frames[frame] = grade_frame(grader, frame);
	return grader->frames[frame];
}

uint32_t grader_find_own(Grader *grader, uint32_t stack)
{
	uint32_t best = stack;

	for (int most = -1; stack; stack = dict_stack(grader->dict, stack)->parent) {
		uint32_t index = dict_stack(grader->dict, stack)->frame;
		uint32_t flags = dict_frame(grader->dict, index)->flags;
		int merit = flags & (FRAME_KERNEL | FRAME_MARKER) ?
				    0 :
				    4 * (int)grade(grader, index) +
					    (flags & FRAME_MANAGED ? 2 : 0) +
					    !(flags & FRAME_UNNAMED);
		if (merit > most) {
			most = merit;
			best = stack;
		}
	}
	return best;
}

bool *find_own_code(const Tree *tree)
{
	const Dict *dict = tree->profile->dict;
	// For each process, by name: how many of its nodes are in its program.
	g_autofree uint32_t *program_nodes = g_new0(uint32_t, dict->strings->len);
	g_autofree bool *is_managed = g_new0(bool, dict->strings->len);
	g_autoptr(Grader) grader = grader_new(dict);
	bool *own = g_new0(bool, tree->nodes->len);

	for (guint i = 1; i < tree->nodes->len; i++)
		if (grade(grader, tree_node(tree, i)->frame) == PROGRAM &&
		    !(tree_frame(tree, i)->flags & FRAME_UNNAMED))
			program_nodes[tree_node(tree, i)->process]++;
	for (guint i = 1; i < tree->nodes->len; i++)
		if (grade(grader, tree_node(tree, i)->frame) == PROGRAM &&
		    tree_frame(tree, i)->flags & FRAME_MANAGED)
			is_managed[tree_node(tree, i)->process] = true;
	// Where the program shows no names, its libraries are the best lead.
	for (guint i = 1; i < tree->nodes->len; i++)
		own[i] = grade(grader, tree_node(tree, i)->frame) >=
			 (program_nodes[tree_node(tree, i)->process] ? PROGRAM : SYSTEM_LIBRARY);
	// An interpreter is not its user's code.
	for (guint i = 1; i < tree->nodes->len; i++)
		own[i] &= !is_managed[tree_node(tree, i)->process] ||
			  tree_frame(tree, i)->flags & FRAME_MANAGED;
	return own;
}
