#include "store/chunk/predict.h"

#include "base/clock.h"
#include "model/profile.h"

#define CPU_SLOTS 256

// Returns the true value. The sums may wrap around.
static uint64_t settle(void *field, uint64_t expected, bool undo)
{
	uint64_t *stored = field, value = undo ? *stored + expected : *stored;

	*stored = undo ? value : value - expected;
	return value;
}

// For a number that is either right or wrong: it trades places with 0.
static uint32_t settle_index(uint32_t *stored, uint32_t expected, bool undo)
{
	uint32_t before = *stored;

	*stored = before == expected ? 0 : before ?: expected;
	return undo ? *stored : before;
}

typedef struct {
	uint64_t time_ns, weight, waited_ns;
} Times;

static Times settle_tick(Sample *sample, Times last, bool undo)
{
	Times tick = { .weight = settle(&sample->weight, last.weight, undo) };

	tick.time_ns = settle(&sample->time_ns, last.time_ns + tick.weight, undo);
	return tick;
}

// The runnable part of a wait: it follows the blocked one, or shares a threshold with it.
static Times settle_second_part(Sample *sample, Times first, bool undo)
{
	bool is_span = sample->flags & SAMPLE_SPAN;
	uint64_t rest = (uint64_t)sample->threshold_us * MICROSECOND - first.weight;

	return (Times){
		settle(&sample->time_ns, first.time_ns + (is_span ? first.weight : 0), undo),
		settle(&sample->weight, is_span ? 0 : rest, undo),
		settle(&sample->waited_ns, is_span ? first.waited_ns + first.weight : 0, undo),
	};
}

// Rows come in the order in which they end.
static Times settle_other(Sample *sample, uint64_t now_ns, bool undo)
{
	bool is_span = sample->flags & SAMPLE_SPAN;
	uint64_t usual = sample->kind == SAMPLE_SPAWN ? 1 :
			 is_span		      ? 0 :
							(uint64_t)sample->threshold_us * MICROSECOND;
	uint64_t weight = settle(&sample->weight, usual, undo);

	return (Times){ settle(&sample->time_ns, now_ns - (is_span ? weight : 0), undo), weight,
			sample->waited_ns };
}

void predict_samples(void *rows, size_t count, bool undo)
{
	Times ticks[CPU_SLOTS] = {}, last = {};
	uint64_t now_ns = 0;

	for (size_t i = 0; i < count; i++) {
		Sample *sample = (Sample *)rows + i;
		Times *tick = &ticks[sample->cpu % CPU_SLOTS];
		if (sample->kind == SAMPLE_CPU)
			last = *tick = settle_tick(sample, *tick, undo);
		else if (i && sample[-1].kind == SAMPLE_BLOCKED &&
			 sample->kind == SAMPLE_RUNNABLE && sample->flags & SAMPLE_CONTINUES)
			last = settle_second_part(sample, last, undo);
		else
			last = settle_other(sample, now_ns, undo);
		now_ns = last.time_ns + (sample->flags & SAMPLE_SPAN ? last.weight : 0);
	}
}

void predict_accounts(void *rows, size_t count, bool undo)
{
	g_autoptr(GHashTable) ends = idmap_new(NULL);
	uint64_t start_ns = 0, end_ns = 0;

	for (size_t i = 0; i < count; i++) {
		Account *account = (Account *)rows + i;
		start_ns = settle(&account->span.start_ns,
				  idmap_get(ends, account->thread) ?: start_ns, undo);
		end_ns = settle(&account->span.end_ns, end_ns, undo);
		settle(&account->ns[STATE_BLOCKED],
		       end_ns - start_ns - account->ns[STATE_RUNNING] - account->ns[STATE_RUNNABLE],
		       undo);
		g_hash_table_insert(ends, ID(account->thread), ID(end_ns));
	}
}

// A new stack is mostly a chain of new rows, and new frames are numbered as they are first used.
void predict_stacks(void *rows, size_t count, bool undo)
{
	uint32_t parent = 0, frame = 0;

	for (size_t i = 0; i < count; i++) {
		Stack *stack = (Stack *)rows + i;
		uint32_t true_parent = settle_index(&stack->parent, parent + 1, undo);
		uint32_t true_frame = settle_index(&stack->frame, frame + 1, undo);
		parent = MAX(parent + 1, true_parent);
		frame = MAX(frame, true_frame);
	}
}
