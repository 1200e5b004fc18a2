#include "classify/code_kind.h"

#include "base/text.h"
#include "classify/library.h"

#include <string.h>

CodeKind code_kind_of_module(const char *path)
{
	// Deeper directories hold one program's own libraries and plugins.
	static const char shared[] =
		"/lib /lib64 /lib/*-linux-* /usr/lib /usr/lib64 /usr/lib/*-linux-*";
	g_autofree char *directory = g_path_get_dirname(path);
	Library library = library_of(path);

	// An interpreter is the program for as long as none of its scripts shows.
	bool is_interpreter = library == LIBRARY_PYTHON ||
			      (library == LIBRARY_NODE && !strstr(path, ".so"));
	if ((library && !is_interpreter) || text_matches_glob("[*]", path))
		return RUNTIME;
	const char *last = text_basename(directory);
	return strstr(path, ".so") && text_matches_glob(shared, directory) &&
			       (g_str_has_prefix(last, "lib") || strstr(last, "-linux-")) ?
		       SYSTEM_LIBRARY :
		       PROGRAM;
}

typedef struct {
	const char *function, *file;
	bool may_be_jitted;
} Name;

static bool is_go_root(const char *start, size_t length)
{
	static const char roots[] =
		"archive bufio bytes cmp compress container context crypto database debug embed "
		"encoding errors expvar flag fmt go hash html image index internal io iter log maps "
		"math mime net os path plugin reflect regexp runtime slices sort strconv strings sync "
		"syscall testing text time unicode unique vendor weak";
	g_autofree char *root = g_strndup(start, length);

	return text_matches_glob(roots, root);
}

// Go is installed anywhere, but always has its packages under src. A program's own module can
// begin like one of them, as index/btree does.
static bool may_be_gos_file(const char *file)
{
	for (const char *at = file; (at = strstr(at, "/src/")); at++)
		if (is_go_root(at + strlen("/src/"), strcspn(at + strlen("/src/"), "/")))
			return true;
	return *file != '/';
}

static bool is_go_library(const Name *name)
{
	const char *function = name->function;
	size_t before_slash = strcspn(function, "/[(");
	size_t length = function[before_slash] == '/' ? before_slash : strcspn(function, ".");

	// An assembly routine can have no package.
	if (!function[length])
		return g_str_has_suffix(name->file, ".s") && strstr(name->file, "runtime/");
	return is_go_root(function, length) &&
	       (function[length] != '/' || may_be_gos_file(name->file));
}

// Its crates hold only modules, whose names are in lower case.
static bool is_rust_library(const Name *name)
{
	const char *path = name->function + (*name->function == '<');

	return (text_matches_glob("core::* alloc::*", path) &&
		g_ascii_islower(strchr(path, ':')[2])) ||
	       (strstr(name->file, "/library/") &&
		text_matches_glob("*/library/core/src/* */library/alloc/src/* */library/std/src/* "
				  "*/library/stdarch/* */library/panic_*/src/*",
				  name->file));
}

// A method has a class, and the code that the JVM makes for itself has none.
static bool is_jvm_library(const Name *name)
{
	if (strpbrk(name->function, ".:"))
		return text_matches_glob(
			"java.* javax.* jdk.* sun.* com.sun.* java/* javax/* jdk/* sun/* com/sun/*",
			java_method(name->function));
	return name->may_be_jitted &&
	       text_matches_glob(
		       "Interpreter StubRoutines* *?stub *_Java DeoptimizationBlob ExceptionBlob "
		       "UncommonTrapBlob SafepointBlob *?adapters *throw_exception vtable?chunks "
		       "jni_fast_* resolve_*_call g1_*_slow InlineCacheBuffer",
		       name->function);
}

static bool is_v8_builtin(const Name *name)
{
	return g_str_has_prefix(name->function, "Builtins_");
}

static const struct {
	Language language;
	bool (*is_library)(const Name *name);
} libraries[] = {
	{ LANGUAGE_GO, is_go_library },
	{ LANGUAGE_RUST, is_rust_library },
	{ LANGUAGE_JVM, is_jvm_library },
	{ LANGUAGE_JAVASCRIPT, is_v8_builtin },
};

// V8 writes KIND:NAME PATH, and Node's own paths begin with node:. C++ has its colons in pairs.
static bool is_from_node(const Name *name)
{
	const char *path = strstr(name->function, " node:");

	return name->may_be_jitted &&
	       ((path && path[strlen(" node:")] != ':') ||
		(text_matches_glob("Builtin:* BytecodeHandler:* RegExp:* Stub:*", name->function) &&
		 strchr(name->function, ':')[1] != ':'));
}

// Names that are reserved wherever they can be written, and the folders of toolchains.
static bool is_standard(const Name *name)
{
	return text_matches_glob(
		       "/usr/include/* /usr/lib/gcc/* /usr/lib/llvm* /rustc/* /rust/deps/* <frozen?*",
		       name->file) ||
	       text_matches_glob("*@plt _start std::* <std::* __libc_* __gnu_cxx::*",
				 name->function) ||
	       (strstr(name->file, "/lib/python3.") && !strstr(name->file, "-packages/")) ||
	       is_from_node(name);
}

// Where package managers put other people's code. A JIT's name holds its path.
static bool is_dependency(const Name *name)
{
	static const char *const folders[] = { "/site-packages/", "/dist-packages/",
					       "cargo/registry/", "/node_modules/" };

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (strstr(name->file, folders[i]))
			return true;
	return strstr(name->function, "/node_modules/") ||
	       (strstr(name->file, "@v") &&
		text_matches_glob("*/pkg/mod/* *@v*/*.go", name->file)) ||
	       (g_str_has_suffix(name->file, ".go") && strstr(name->file, "/vendor/"));
}

CodeKind code_kind_of_name(const Dict *dict, Languages *languages, const Frame *frame)
{
	Name name = { dict_string(dict, frame->function), dict_string(dict, frame->file),
		      !frame->file && (frame->flags & FRAME_MANAGED || !frame->module) };

	if (!frame->function || frame->flags & (FRAME_KERNEL | FRAME_MARKER) || is_standard(&name))
		return RUNTIME;
	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (libraries[i].is_library(&name) &&
		    frame_may_be_in(languages, frame, libraries[i].language))
			return RUNTIME;
	return is_dependency(&name) ? DEPENDENCY : PROGRAM;
}
