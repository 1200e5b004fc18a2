// Go's names, its library, and where its scheduler's threads wait.
#include "base/text.h"
#include "runtime/go/go.h"

#include <string.h>

static bool has_name(const char *function)
{
	return strstr(function, ".(*") ||
	       text_matches_glob(
		       "main.main runtime.main runtime.goexit* runtime.mstart* runtime.mcall "
		       "runtime.mallocgc runtime.systemstack* runtime.morestack* "
		       "runtime.gcBgMarkWorker* runtime.memmove",
		       function);
}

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

static bool is_go_library(const FrameName *name)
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

static bool is_dependency(const FrameName *name)
{
	return (strstr(name->file, "@v") &&
		text_matches_glob("*/pkg/mod/* *@v*/*.go", name->file)) ||
	       (g_str_has_suffix(name->file, ".go") && strstr(name->file, "/vendor/"));
}

static bool runs_tasks(const FrameName *name)
{
	return text_matches_glob(
		"runtime.findRunnable runtime.findrunnable runtime.sysmon runtime.goexit*",
		name->function);
}

static const WaitSign waits[] = { { WAIT_CONDITION, "runtime.note*sleep*" }, {} };

static const WaitSign task_waits[] = {
	{ WAIT_NETWORK, "runtime.netpollblock" },
	{ WAIT_SLEEP, "time.Sleep" },
	{ WAIT_COLLECTION, "runtime.gcParkAssist" },
	{ WAIT_QUEUE, "runtime.chansend runtime.chanrecv runtime.selectgo" },
	{ WAIT_LOCK, "*sync.(?Mutex).lockSlow sync.(?RWMutex).*Lock" },
	{ WAIT_TASK, "sync.(?WaitGroup).Wait" },
	{ WAIT_CONDITION, "sync.(?Cond).Wait" },
	{},
};

const LanguageTraits go_traits = {
	.language = LANGUAGE_GO,
	.endings = ".go",
	.has_name = has_name,
	.runtime_name = "the Go runtime",
	.runtime_functions = "runtime.*",
	.is_library = is_go_library,
	.is_dependency = is_dependency,
	.waits = waits,
	.task_waits = task_waits,
	.runs_tasks = runs_tasks,
	.fact_rules =
		"idle function=runtime.stopm,runtime.sysmon,runtime.notesleep,runtime.notetsleep*\n",
};
