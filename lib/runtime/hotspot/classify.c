// The JVM's names, its library, and where it waits.
#include "base/text.h"
#include "runtime/hotspot/hotspot.h"

#include <string.h>

// "a.B.f(int)" of "int a.B.f(int)" from the JVM's perf map; "a/B;::f" of "La/B;::f". Borrowed.
static const char *java_method(const char *function)
{
	const char *space = memchr(function, ' ', strcspn(function, "("));
	const char *method = space ? space + 1 : function;

	return method + (*method == 'L' && strchr(method, '/'));
}

// A package, a class and a method: after the package's root, no other language has all three.
static bool is_java_method(const char *function)
{
	const char *method = java_method(function);

	if (method != function && strchr(method, '.') && g_str_has_suffix(method, ")"))
		return !strstr(method, "::");
	return text_matches_glob(
		"java.*.*.* javax.*.*.* jdk.*.*.* sun.*.*.* com.sun.*.*.* java/*/* javax/*/* "
		"jdk/*/* sun/*/* com/sun/*/*",
		method);
}

static bool has_jvm_name(const char *function)
{
	return text_matches_glob("JavaCalls::* call_stub", function) || is_java_method(function);
}

// A method has a class, and the code that the JVM makes for itself has none.
static bool is_jvm_library(const FrameName *name)
{
	if (!strcmp(name->file, HOTSPOT_OWN_FILE))
		return true;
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

// Only such a jar is named in a frame's file.
static bool is_in_library_jar(const FrameName *name)
{
	return strstr(name->file, ".jar!/");
}

// "shop/Cart.java" for "shop.Cart$Line.total", and from perf maps for "Lshop/Cart;::total" and
// "int shop.Cart.total(int)". Java's profilers give a file's name without its package, or none.
static char *java_source_path(const char *function, const char *given)
{
	static GRegex *method;
	g_autoptr(GMatchInfo) match = NULL;

	if (!strpbrk(function, ".;") || (*given && !g_str_has_suffix(given, ".java")))
		return NULL;
	if (g_once_init_enter(&method))
		g_once_init_leave(
			&method,
			g_regex_new(
				"^(?:\\S+ )?(?:L(?=[^;]*;::))?((?:[a-z_]\\w*[./])*)([A-Z]\\w*)[\\w$]*"
				"(?:\\.|;::)[\\w$<>]+(?:\\(.*)?$",
				G_REGEX_RAW, 0, NULL));
	if (!g_regex_match(method, function, 0, &match))
		return NULL;
	g_autofree char *package = g_strdelimit(g_match_info_fetch(match, 1), ".", '/');
	g_autofree char *class = g_match_info_fetch(match, 2);
	// A class that is not public can be in a file of any name.
	return *given ? g_strconcat(package, given, NULL) :
			g_strconcat(package, class, ".java", NULL);
}

static const WaitSign jvm_waits[] = {
	// A thread that has run out of memory asks for the pause, and the others are stopped.
	{ WAIT_COLLECTION,
	  "*Heap::collect *Heap::try_collect* *Heap::do_collection_pause *Heap::mem_allocate* ZPageAlloc*",
	  "libjvm.so" },
	{ WAIT_SAFEPOINT, "SafepointSynchronize::block", "libjvm.so" },
	{ WAIT_LOCK, "*java.util.concurrent.locks.Reentrant*Lock*.lock*" },
	{ WAIT_LOCK, "ObjectMonitor::enter* ObjectMonitor::EnterI", "libjvm.so" },
	{ WAIT_SLEEP, "JVM_Sleep*", "libjvm.so" },
	{ WAIT_FUTURE,
	  "*java.util.concurrent.FutureTask.get* *java.util.concurrent.CompletableFuture.waitingGet*" },
	{ WAIT_CHILD, "java.lang.Thread.join" },
	{ WAIT_CONDITION, "*::park*", "libjvm.so" },
	{ WAIT_NETWORK, "*sun.nio.ch.NioSocketImpl.*" },
	{},
};

const LanguageTraits jvm_traits = {
	.language = LANGUAGE_JVM,
	.endings = ".java .kt .scala",
	.has_name = has_jvm_name,
	.libraries = "libjvm libjli libjava",
	.runtime_name = "the Java virtual machine",
	.is_library = is_jvm_library,
	.source_path = java_source_path,
	.waits = jvm_waits,
	.collector_functions =
		"GangWorker::run WorkerThread::run GCTaskThread::run VM_G1*::doit VM_*Collect*::doit VM_*GC*::doit",
	.fact_rules = "busy frame=libjvm.so!ObjectMonitor::enter*,libjvm.so!ObjectMonitor::EnterI\n"
		      "busy function=*java.util.concurrent.locks.Reentrant*Lock*.lock*\n",
	.busy_rules = "busy function=JVM_Sleep*,*sun.nio.ch.NioSocketImpl.*ead*\n",
	.idle_rules = "idle frame=libjvm.so!os::*::park,libjvm.so!PlatformEvent::park,"
		      "libjvm.so!PosixSemaphore::wait\n",
	.is_dependency = is_in_library_jar,
};

const RuntimeNotes hotspot_notes = {
	.unknown_version =
		"A Java of an unknown version shows only native frames; dwell knows HotSpot 11 to 25. For others, run java with -XX:+PreserveFramePointer, and `jcmd PID Compiler.perfmap` from time to time.",
	.partial =
		"lacks Java frames, or shows them as [java]. The usual causes are a program that had only just started or was about to end, and code that was unloaded at once.",
};
