#include "base/queue.h"

#include "base/clock.h"

typedef struct {
	void *item;
	size_t weight;
} Entry;

struct Queue {
	GMutex lock;
	GCond changed;
	GQueue entries;
	size_t weight, capacity;
	bool closed;
};

Queue *queue_new(size_t capacity)
{
	Queue *queue = g_new0(Queue, 1);

	g_mutex_init(&queue->lock);
	g_cond_init(&queue->changed);
	queue->capacity = capacity;
	return queue;
}

void queue_free(Queue *queue)
{
	g_assert(g_queue_is_empty(&queue->entries));
	g_cond_clear(&queue->changed);
	g_mutex_clear(&queue->lock);
	g_free(queue);
}

void queue_push(Queue *queue, void *item, size_t weight)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

	while (queue->weight > queue->capacity)
		g_cond_wait(&queue->changed, &queue->lock);
	g_queue_push_tail(&queue->entries, g_memdup2(&(Entry){ item, weight }, sizeof(Entry)));
	queue->weight += weight;
	g_cond_broadcast(&queue->changed);
}

void *queue_pop(Queue *queue)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

	while (g_queue_is_empty(&queue->entries) && !queue->closed)
		g_cond_wait(&queue->changed, &queue->lock);
	g_autofree Entry *entry = g_queue_pop_head(&queue->entries);
	if (!entry)
		return NULL;
	queue->weight -= entry->weight;
	g_cond_broadcast(&queue->changed);
	return entry->item;
}

bool queue_await(Queue *queue, int64_t until_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

	while (g_queue_is_empty(&queue->entries) && !queue->closed)
		if (!g_cond_wait_until(&queue->changed, &queue->lock, until_ns / MICROSECOND + 1))
			return false;
	return true;
}

void queue_close(Queue *queue)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

	queue->closed = true;
	g_cond_broadcast(&queue->changed);
}
