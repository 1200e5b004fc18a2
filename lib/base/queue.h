// Hands items from one thread to the next, and makes the first wait when the second lags.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Queue Queue;

Queue *queue_new(size_t capacity);
// It must be empty.
void queue_free(Queue *queue);

// Waits while the items in the queue weigh more than its capacity. item is not NULL.
void queue_push(Queue *queue, void *item, size_t weight);
// Waits for an item. NULL once the queue is closed and empty.
void *queue_pop(Queue *queue);
// Waits until queue_pop() would not, or until that time on the monotonic clock. Returns which.
bool queue_await(Queue *queue, int64_t until_ns);
void queue_close(Queue *queue);
