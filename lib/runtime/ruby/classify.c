// Ruby's library, and where it waits.
#include "base/text.h"
#include "runtime/ruby/ruby.h"

#include <string.h>

static bool is_dependency(const FrameName *name)
{
	return g_str_has_suffix(name->file, ".rb") &&
	       text_matches_glob("*/gems/* */vendor_ruby/* */site_ruby/*", name->file);
}

static bool is_library(const FrameName *name)
{
	return text_matches_glob(RUBY_C_FILE " <internal:*", name->file) ||
	       (text_matches_glob("*/lib*/ruby/?.?.?/*.rb", name->file) && !is_dependency(name));
}

// A method's name may lack its class.
#define METHOD(class, name) class "#" name " " name " "
#define LOCKS                                  \
	METHOD("Thread::Mutex", "synchronize") \
	METHOD("Thread::Mutex", "lock")        \
	METHOD("Monitor", "synchronize") METHOD("Monitor", "enter") "Monitor#mon_*"
#define CONDITIONS                                                             \
	"Thread::*Queue#* Thread::ConditionVariable#wait Thread::Mutex#sleep " \
	"Monitor#wait_for_cond pop shift deq push enq << wait wait_for_cond"
#define SLEEPS METHOD("Kernel", "sleep") "Kernel.sleep"
#define JOINS METHOD("Thread", "join") METHOD("Thread", "value") "Process.wait* Thread.stop"
#define HOMES RUBY_C_FILE " <internal:*"

// Ruby puts a thread to sleep on a condition variable too, but only in these methods.
static bool waits_for_gvl(const char *function, const FrameName *script)
{
	return g_str_has_prefix(function, "pthread_cond_") && g_str_has_suffix(function, "wait") &&
	       *script->function &&
	       !(*script->file == '<' &&
		 text_matches_glob(LOCKS " " CONDITIONS " " SLEEPS " " JOINS " *ait* *select `",
				   script->function));
}

// Only the innermost method waits: a lock's own frame stays while its block runs.
static const WaitSign waits[] = {
	{ WAIT_LOCK, LOCKS, HOMES, .is_innermost = true },
	{ WAIT_CONDITION, CONDITIONS, HOMES, .is_innermost = true },
	{ WAIT_SLEEP, SLEEPS, HOMES, .is_innermost = true },
	{ WAIT_CHILD, JOINS, HOMES, .is_innermost = true },
	{},
};

const LanguageTraits ruby_traits = {
	.language = LANGUAGE_RUBY,
	.endings = ".rb .ru .rake",
	.libraries = "libruby libruby?.?",
	.programs = "ruby ruby?.?",
	.library_is_interpreter = true,
	.runtime_name = "the Ruby interpreter",
	.is_surely_library = is_library,
	.is_dependency = is_dependency,
	.waits = waits,
	.waits_for_gil = waits_for_gvl,
};

const RuntimeNotes ruby_notes = {
	.unknown_version =
		"A Ruby of an unknown version shows only native frames; dwell knows CRuby 3.1 to 4.0, on x86-64.",
	.too_deep =
		"has Ruby stacks deeper than 500 frames; their inner frames are under " MARKER_TRUNCATED
		".",
	.partial =
		"lacks Ruby frames, or shows them as [ruby]. The usual causes are a program that had only just started, and code that was freed at once.",
};
