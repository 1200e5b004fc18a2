// Scope cleanup for descriptors and streams.
#pragma once
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static inline void fd_clear(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

#define auto_fd __attribute__((cleanup(fd_clear), unused)) int

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
