// Scope cleanup for descriptors and streams.
#pragma once
#include <glib.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static inline void fd_clear(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int fd_steal(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

// Raises this process's limit on descriptors as far as it may.
static inline void fd_allow_many(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

#define auto_fd __attribute__((cleanup(fd_clear), unused)) int

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
