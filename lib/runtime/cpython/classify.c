// Python's library, and where it waits.
#include "base/text.h"
#include "model/dict.h"
#include "runtime/cpython/cpython.h"

#include <string.h>

static bool is_surely_library(const FrameName *name)
{
	return text_matches_glob("<frozen?*", name->file) ||
	       (strstr(name->file, "/lib/python3.") && !strstr(name->file, "-packages/"));
}

static bool is_dependency(const FrameName *name)
{
	return strstr(name->file, "/site-packages/") || strstr(name->file, "/dist-packages/");
}

// Distributions strip the name take_gil. The interpreter has no other condition variable.
static bool waits_for_gil(const char *function, const FrameName *script)
{
	return g_str_has_prefix(function, "pthread_cond_") && g_str_has_suffix(function, "wait");
}

static bool runs_tasks(const FrameName *name)
{
	return strstr(name->file, "/asyncio/") || strstr(name->file, "/gevent/");
}

#define INTERPRETER "python* libpython3* _socket.* timemodule.c socketmodule.c"

static const WaitSign waits[] = {
	{ WAIT_LOCK, "take_gil" },
	{ WAIT_SLEEP, "time_sleep", INTERPRETER },
	{ WAIT_FUTURE, "Future.result", "_base.py" },
	{ WAIT_FUTURE, "ApplyResult.get", "pool.py" },
	{ WAIT_CHILD, "Thread.join _shutdown", "threading.py" },
	{ WAIT_NETWORK, "sock_recv* sock_send*", INTERPRETER },
	{ WAIT_NETWORK, "SocketIO.* SSLSocket.*", "socket.py ssl.py" },
	{},
};

static const WaitSign task_waits[] = {
	{ WAIT_LOCK, "Lock.acquire Semaphore.acquire", "locks.py", true },
	{ WAIT_SLEEP, "sleep", "tasks.py", true },
	{ WAIT_QUEUE, "Queue.get Queue.put", "queues.py", true },
	{ WAIT_CONDITION, "Event.wait Condition.wait", "locks.py", true },
	{ WAIT_CHILD, "BaseSubprocessTransport._wait", "base_subprocess.py", true },
	{ WAIT_FUTURE, "*", "*.py", true },
	{},
};

static const char busy_rules[] =
	"busy frame=*.py!Semaphore.acquire,_base.py!Future.result\n"
	// Before 3.11, Python sleeps in select(), from a function that may have no name.
	"busy function=_PyEval_EvalFrameDefault wait=timer\n"
	// A read with a timeout begins with poll().
	"busy function=sock_recv*,sock_send* function=_PyEval_EvalFrameDefault\n"
	"busy frame=socket.py!SocketIO.*,*.py!readinto,ssl.py!SSLSocket.read,*.py!create_connection\n";

static const char idle_rules[] =
	"idle frame=threading.py!Condition.wait,synchronize.py!Condition.wait,"
	"threading.py!Thread.join,threading.py!Thread._wait_for_tstate_lock\n"
	"idle frame=queue.py!Queue.get,queues.py!Queue.get,queues.py!SimpleQueue.get*,"
	"pool.py!Pool._handle_results,pool.py!Worker._make_recv_method.*\n"
	"idle function=_queue_SimpleQueue_get*\n"
	"idle module=_queue.cpython-*\n"
	// Before 3.11, methods go by their bare names. _shutdown joins the threads at exit.
	"idle frame=threading.py!wait,synchronize.py!wait,threading.py!_wait_for_tstate_lock,"
	"threading.py!_shutdown syscall=futex\n";

const LanguageTraits python_traits = {
	.language = LANGUAGE_PYTHON,
	.endings = ".py .pyw",
	.libraries = "libpython3 libpython3.*",
	.programs = "python python3 python3.? python3.?? python3.??t python3.??d python3.?m",
	.library_is_interpreter = true,
	.runtime_name = "the Python interpreter",
	.is_surely_library = is_surely_library,
	.is_dependency = is_dependency,
	.waits = waits,
	.task_waits = task_waits,
	.waits_for_gil = waits_for_gil,
	.runs_tasks = runs_tasks,
	.fact_rules = "busy function=take_gil\n",
	.busy_rules = busy_rules,
	.idle_rules = idle_rules,
};

const RuntimeNotes cpython_notes = {
	.unknown_version =
		"A Python of an unknown version shows only native frames; dwell knows CPython 3.10 to 3.15, with the GIL.",
	.too_deep =
		"has Python stacks deeper than 512 frames (256 in CPython 3.10); their inner frames are under " MARKER_TRUNCATED
		".",
	.partial =
		"lacks Python frames, or shows them as [python]. The usual causes are a program that had only just started, and code that was freed at once.",
};
