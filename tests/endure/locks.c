// GLib's locks call futex directly, which ThreadSanitizer does not see; nor does it see the locks
// and counts within GLib's queues, pools and boxes. The linker puts these around them.
#include <glib.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
	__real_g_mutex_lock(mutex);
	__tsan_acquire(mutex);
}

WRAP(gboolean, g_mutex_trylock, GMutex *mutex)
{
	gboolean is_held = __real_g_mutex_trylock(mutex);

	if (is_held)
		__tsan_acquire(mutex);
	return is_held;
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_cond_wait(condition, mutex);
	__tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end)
{
	__tsan_release(mutex);
	gboolean is_signalled = __real_g_cond_wait_until(condition, mutex, end);
	__tsan_acquire(mutex);
	return is_signalled;
}

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
	__tsan_release(queue);
	__real_g_async_queue_push(queue, item);
}

WRAP(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout)
{
	void *item = __real_g_async_queue_timeout_pop(queue, timeout);

	if (item)
		__tsan_acquire(queue);
	return item;
}

typedef struct {
	GFunc run;
	void *data;
} Pool;

static void run_task(void *item, void *context)
{
	const Pool *pool = context;

	__tsan_acquire(context);
	pool->run(item, pool->data);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc run, void *data, int threads, gboolean is_exclusive,
     GError **err)
{
	Pool *pool = g_memdup2(&(Pool){ run, data }, sizeof(Pool)); // never freed

	return __real_g_thread_pool_new(run_task, pool, threads, is_exclusive, err);
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *item, GError **err)
{
	__tsan_release(pool->user_data);
	return __real_g_thread_pool_push(pool, item, err);
}

static __thread GDestroyNotify clear_box;

static void clear_last(void *box)
{
	__tsan_acquire(box);
	clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
	clear_box = clear;
	__tsan_release(box);
	__real_g_atomic_rc_box_release_full(box, clear_last);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
