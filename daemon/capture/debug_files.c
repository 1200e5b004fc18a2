#include "capture/debug_files.h"

#include "base/stalls.h"
#include "base/worker.h"
#include "common/log.h"
#include "proc/fetcher.h"
#include "proc/host_helper.h"

#include <string.h>

#define MAX_FILE_BYTES (1ULL << 30)
#define MAX_CACHE_BYTES (2ULL << 30)
#define MAX_SECONDS 100

struct DebugFiles {
	Worker *helper;
	Stalls *stalls;	  // by the binary's device, since most places to look are beside it
	Fetcher *fetcher; // or NULL
};

static void warn(const char *build_id, const char *reason)
{
	say("warning: cannot get the debug file for build id %s from debuginfod: %s", build_id,
	    reason);
}

DebugFiles *debug_files_new(const char *debuginfod)
{
	DebugFiles *files = g_new0(DebugFiles, 1);

	files->helper = worker_new(HELPER_ROLE, HELPER_TIMEOUT_MS);
	files->stalls = stalls_new();
	if (debuginfod)
		files->fetcher = fetcher_new((FetcherOptions){
			debuginfod, MAX_FILE_BYTES, MAX_CACHE_BYTES, MAX_SECONDS, warn });
	return files;
}

void debug_files_free(DebugFiles *files)
{
	g_clear_pointer(&files->fetcher, fetcher_free);
	worker_free(files->helper);
	stalls_free(files->stalls);
	g_free(files);
}

static int open_on_disk(const DebugFiles *files, const Binary *binary, const char *path)
{
	if (stalls_until(files->stalls, binary->identity.device))
		return -1;
	GVariant *args = g_variant_new("(uu^ay)", g_atomic_int_get(&binary->pid), binary->uid,
				       path);
	int fd = -1;
	g_autoptr(GVariant) reply =
		worker_call(files->helper, (Call){ HELPER_OPEN_DEBUG, args, -1, "()" }, &fd, NULL);
	if (worker_was_blocked(files->helper))
		stalls_add(files->stalls, binary->identity.device);
	return fd;
}

int debug_files_open(void *context, const Binary *binary, const char *path)
{
	const DebugFiles *files = context;

	if (!g_str_has_prefix(path, ON_SERVER))
		return open_on_disk(files, binary, path);
	return files->fetcher ? fetcher_open(files->fetcher, path + strlen(ON_SERVER)) : -1;
}
