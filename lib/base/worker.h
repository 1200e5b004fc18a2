// A child process that does what might crash or hang, one request at a time.
#pragma once
#include "base/error.h"

#include <stdint.h>

// The daemon's side. For one thread only.
typedef struct Worker Worker;

// Starts `PROGRAM worker ROLE` at the first call, and again after it has died. PROGRAM is this
// executable, whose main must then call worker_serve(). A call ends after timeout_ms, or once the
// worker has been blocked for three seconds on end.
Worker *worker_new(const char *role, int timeout_ms);
void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

// Optional: spares the first call the wait. After a failure, this and every call fail at once for a
// few seconds.
bool worker_start(Worker *worker, GError **err);
// Why the last start failed, or NULL. Borrowed until the next call.
const char *worker_start_error(const Worker *worker);

typedef struct {
	uint32_t op;
	GVariant *args; // a floating reference is consumed
	int fd;		// lent to the worker, or -1
	const char *reply_type;
} Call;

// Returns the reply, which may come from a subverted worker: check what it says. If reply_fd
// is not NULL, the caller owns what is stored there (-1 for none). A worker that dies or runs
// out of time is killed and forgets everything.
GVariant *worker_call(Worker *worker, Call call, int *reply_fd, GError **err);

// Whether the last call timed out because the worker was blocked, rather than busy.
bool worker_was_blocked(const Worker *worker);

// For calls about something that can hang the worker: once it has, it is left alone for a minute.
// avoid_until_ns belongs to that thing, and starts as 0.
GVariant *worker_call_unless_hung(Worker *worker, Call call, int *reply_fd,
				  int64_t *avoid_until_ns);

// Notices a worker that was killed between calls, which is no fault of the next request.
void worker_check(Worker *worker);
// Changes whenever the worker has forgotten everything.
uint64_t worker_generation(const Worker *worker);

typedef struct {
	int64_t cpu_ns;
	uint64_t resident_bytes;
} Cost;

// Of this process and all its workers. Any thread may ask.
Cost workers_cost(void);

// The worker's side. A handler owns fd, and may store a descriptor to send back in reply_fd.
typedef struct {
	const char *args_type;
	GVariant *(*run)(GVariant *args, int fd, int *reply_fd);
} Handler;

// Answers calls with handlers[op] until the daemon goes away.
G_GNUC_NORETURN void worker_serve(const Handler *handlers, size_t count);

// For either side: a copy of the bytes, as a floating value of type "ay".
static inline GVariant *bytes_value(const void *bytes, size_t count)
{
	return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, count, 1);
}
