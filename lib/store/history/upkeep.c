#include "store/history/upkeep.h"

#include "base/clock.h"
#include "base/fd.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

// A file that was removed is lost if the daemon dies before it is saved.
#define WATCH_MS 1000
#define WATCHES_BETWEEN_TENDS 10

struct Upkeep {
	Store *store;
	int stop, stop_fd;
	GThread *thread;
};

static void *run(void *context)
{
	Upkeep *upkeep = context;
	unsigned watches = 0;

	do {
		history_watch(upkeep->store, &upkeep->stop);
		if (watches++ % WATCHES_BETWEEN_TENDS)
			continue;
		while (history_maintain(upkeep->store, monotonic_ns(), &upkeep->stop)) {
			malloc_trim(0);
			history_watch(upkeep->store, &upkeep->stop);
		}
	} while (poll(&(struct pollfd){ upkeep->stop_fd, POLLIN, 0 }, 1, WATCH_MS) <= 0);
	return NULL;
}

Upkeep *upkeep_start(Store *store)
{
	Upkeep *upkeep = g_memdup2(&(Upkeep){ store, false, eventfd(0, EFD_CLOEXEC) },
				   sizeof(Upkeep));

	upkeep->thread = g_thread_new("dwell-keeper", run, upkeep);
	return upkeep;
}

void upkeep_stop(Upkeep *upkeep)
{
	g_atomic_int_set(&upkeep->stop, true);
	eventfd_write(upkeep->stop_fd, 1);
	g_thread_join(upkeep->thread);
	fd_clear(&upkeep->stop_fd);
	g_free(upkeep);
}
