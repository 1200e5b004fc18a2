#include "keeper.h"

#include "base/fd.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

// A file that was removed is lost if the daemon dies before it is saved.
#define WATCH_MS 1000
#define WATCHES_BETWEEN_TENDS 10

struct Keeper {
	Store *store;
	int stop, stop_fd;
	GThread *thread;
};

static void *run(void *context)
{
	Keeper *keeper = context;
	unsigned watches = 0;

	do {
		history_watch(keeper->store, &keeper->stop);
		if (watches++ % WATCHES_BETWEEN_TENDS)
			continue;
		while (history_tend(keeper->store, monotonic_ns(), &keeper->stop)) {
			malloc_trim(0);
			history_watch(keeper->store, &keeper->stop);
		}
	} while (poll(&(struct pollfd){ keeper->stop_fd, POLLIN, 0 }, 1, WATCH_MS) <= 0);
	return NULL;
}

Keeper *keeper_start(Store *store)
{
	Keeper *keeper = g_memdup2(&(Keeper){ store, false, eventfd(0, EFD_CLOEXEC) },
				   sizeof(Keeper));

	keeper->thread = g_thread_new("dwell-keeper", run, keeper);
	return keeper;
}

void keeper_stop(Keeper *keeper)
{
	g_atomic_int_set(&keeper->stop, true);
	eventfd_write(keeper->stop_fd, 1);
	g_thread_join(keeper->thread);
	fd_clear(&keeper->stop_fd);
	g_free(keeper);
}
