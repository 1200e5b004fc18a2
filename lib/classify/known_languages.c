#include "classify/known_languages.h"

#include "base/text.h"
#include "runtime/runtime.h"

#include <string.h>

// Names that are reserved wherever they can be written, and the folders of toolchains.
static bool is_surely_c_library(const FrameName *name)
{
	return text_matches_glob("/usr/include/* /usr/lib/gcc/* /usr/lib/llvm*", name->file) ||
	       text_matches_glob("*@plt _start std::* __libc_* __gnu_cxx::*", name->function);
}

static const LanguageTraits c_traits = {
	.language = LANGUAGE_C,
	.endings = ".c .h .cc .cpp .cxx .hh .hpp .hxx .tcc .C",
	.is_surely_library = is_surely_c_library,
};

// The end of a name in Rust's older mangling.
static bool has_rust_hash(const char *function)
{
	enum { DIGITS = 16 };
	const char *colon = strrchr(function, ':');

	return colon && colon[1] == 'h' && strlen(colon + 2) == DIGITS &&
	       strspn(colon + 2, G_CSET_DIGITS "abcdef") == DIGITS;
}

static bool has_rust_name(const char *function)
{
	return strstr(function, "{{closure}}") || strstr(function, "{closure#") ||
	       strstr(function, "<impl ") || strstr(function, "$LT$") || has_rust_hash(function) ||
	       text_matches_glob(
		       "<*::* __rust_* std::rt::* std::sys::* std::panicking::* core::ops::function::* "
		       "core::ptr::drop_in_place* core::iter::adapters::* core::iter::traits::* "
		       "core::slice::sort::* core::fmt::write alloc::raw_vec::* alloc::vec::Vec*",
		       function);
}

// Its crates hold only modules, whose names are in lower case.
static bool is_rust_library(const FrameName *name)
{
	const char *path = name->function + (*name->function == '<');

	return (text_matches_glob("core::* alloc::*", path) &&
		g_ascii_islower(strchr(path, ':')[2])) ||
	       (strstr(name->file, "/library/") &&
		text_matches_glob("*/library/core/src/* */library/alloc/src/* */library/std/src/* "
				  "*/library/stdarch/* */library/panic_*/src/*",
				  name->file));
}

static bool is_surely_rust_library(const FrameName *name)
{
	return text_matches_glob("/rustc/* /rust/deps/*", name->file) ||
	       g_str_has_prefix(name->function, "<std::");
}

static bool is_crate(const FrameName *name)
{
	return strstr(name->file, "cargo/registry/");
}

static bool runs_futures(const FrameName *name)
{
	return text_matches_glob("tokio::runtime::* async_executor::*", name->function);
}

static const WaitSign rust_waits[] = {
	{ WAIT_CONDITION, "*std::*::Condvar*wait* *std::*::park* *parking_lot::condvar::*" },
	{ WAIT_CONDITION, "*::park*", "park.rs parker.rs" },
	{},
};

static const LanguageTraits rust_traits = {
	.language = LANGUAGE_RUST,
	.endings = ".rs",
	.has_name = has_rust_name,
	.libraries = "libstd",
	.is_library = is_rust_library,
	.is_surely_library = is_surely_rust_library,
	.is_dependency = is_crate,
	.waits = rust_waits,
	.runs_tasks = runs_futures,
	.fact_rules = "busy function=*std::sys::*::lock_contended*,*std::sys::*::read_contended*,"
		      "*std::sys::*::write_contended*,*parking_lot::raw_*::lock_*slow*\n",
	.idle_rules = "idle function=*std::thread::*::park*,std::thread::park*,"
		      "*std::sys::*::Condvar*::wait*,*parking_lot::condvar::*\n",
};

const LanguageTraits *const *known_languages(void)
{
	static const LanguageTraits *all[2 + RUNTIME_COUNT + 1] = { &c_traits, &rust_traits };
	static gsize count;

	if (g_once_init_enter(&count)) {
		gsize end = 2;
		for (RuntimeId id = 0; id < RUNTIME_COUNT; id++)
			if (runtimes[id]->traits)
				all[end++] = runtimes[id]->traits;
		g_once_init_leave(&count, end);
	}
	return all;
}
