#include "proc/download.h"

#include "base/clock.h"
#include "base/on_demand.h"
#include "base/sandbox.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <ftw.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// For the first 100 KB. A server may have to unpack a package before it answers.
#define STALL_SECONDS "30"
#define DEBUGINFOD(name) LIBRARY_FUNCTION("libdebuginfod.so.1", debuginfod_##name)

typedef struct {
	int cancel_fd;
	int64_t deadline_ns;
} Progress;

// The library's own limit believes the length that the server announces.
static bool limit_file_size(uint64_t bytes)
{
	return signal(SIGXFSZ, SIG_IGN) != SIG_ERR &&
	       !setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes, bytes });
}

// The library takes its settings from the environment alone. A worker starts with none.
static void configure(const Download *download, const char *directory)
{
	g_autofree char *max_bytes = g_strdup_printf("%" G_GUINT64_FORMAT, download->max_bytes);

	g_setenv(DEBUGINFOD_URLS_ENV_VAR, download->urls, TRUE);
	g_setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, directory, TRUE);
	g_setenv(DEBUGINFOD_MAXSIZE_ENV_VAR, max_bytes, TRUE);
	g_setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, STALL_SECONDS, TRUE);
	g_setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", TRUE);
}

// Called at least once a second, also while the server is silent.
static int should_stop(debuginfod_client *client, long done, long total)
{
	const Progress *progress = DEBUGINFOD(get_user_data)(client);
	struct pollfd cancel = { progress->cancel_fd, POLLIN, 0 };

	return monotonic_ns() > progress->deadline_ns || poll(&cancel, 1, 0) > 0;
}

static int request(const Download *download)
{
	Progress progress = { download->cancel_fd,
			      monotonic_ns() + download->max_seconds * SECOND };
	debuginfod_client *client = DEBUGINFOD(begin)();
	if (!client)
		return -ENOMEM;

	DEBUGINFOD(set_user_data)(client, &progress);
	DEBUGINFOD(set_progressfn)(client, should_stop);
	int fd = DEBUGINFOD(find_debuginfo)(client, (const unsigned char *)download->build_id, 0,
					    NULL);
	// The library reports a transfer that broke off as a miss, but has a URL once data has
	// come.
	if (fd == -ENOENT && DEBUGINFOD(get_url)(client))
		fd = -DOWNLOAD_CUT_OFF;
	DEBUGINFOD(end)(client);
	return fd < 0 && monotonic_ns() > progress.deadline_ns ? -ETIME : fd;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at)
{
	return remove(path);
}

// The library's cache has no bound on its size, so it lasts for one request.
int download_debug_file(const Download *download)
{
	char directory[] = "/var/tmp/dwell-download-XXXXXX";

	// This worker has no seccomp filter, so unlike the others it must not keep the daemon's
	// user.
	if (!sandbox_leave_user())
		return -DOWNLOAD_KEPT_USER;
	if (!sandbox_drop_capabilities() || !limit_file_size(download->max_bytes) ||
	    !mkdtemp(directory))
		return -errno;
	configure(download, directory);
	int fd = request(download);
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return fd;
}
