#include "analysis/queues.h"

#include "analysis/thresholds.h"
#include "classify/namesakes.h"
#include "classify/owner.h"

typedef struct {
	uint64_t thread; // its id
	Span span;
	uint32_t head, process;
	uint32_t function; // the deepest of the program's own
	const Sample *sample;
} Wait;

static int by_thread_and_end(const void *left, const void *right)
{
	const Wait *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->span.end_ns, b->span.end_ns);
}

// Those that cost something and have their true length.
static GArray *list_waits(const Tree *tree, const uint32_t *heads)
{
	const Dict *dict = tree->profile->dict;
	g_autoptr(Owners) owners = owners_new(dict);
	g_autofree uint32_t *owns = g_new0(uint32_t, dict->stacks.count);
	GArray *waits = array_new(Wait);

	for (guint i = 0; i < tree->profile->samples->len; i++) {
		const Sample *sample = &g_array_index(tree->profile->samples, Sample, i);
		if (sample->kind != SAMPLE_BLOCKED || !(sample->flags & SAMPLE_SPAN) ||
		    !tree->sample_costs[i])
			continue;
		uint32_t own = owns[sample->stack] = owns[sample->stack] ?:
							     owners_find_own(owners, sample->stack);
		Wait wait = { dict_thread(dict, sample->thread)->id,
			      { sample->time_ns, sample_end(sample) },
			      heads[tree->sample_nodes[i]],
			      tree_node(tree, tree->sample_nodes[i])->process,
			      function_number(dict, dict_stack(dict, own)->frame),
			      sample };
		g_array_append_val(waits, wait);
	}
	g_array_sort(waits, by_thread_and_end);
	return waits;
}

static guint first_ending_after(const GArray *waits, uint64_t thread, int64_t time_ns)
{
	const Wait key = { thread, { .end_ns = time_ns } };
	guint low = 0;

	for (guint high = waits->len; low < high;) {
		guint middle = low + (high - low) / 2;
		if (by_thread_and_end(&g_array_index(waits, Wait, middle), &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// A waker that waited in some other function was doing its own work, which is a finding by itself.
// Some programs have one function for all their waits, so the reason must be the same too.
static bool is_in_same_line(const Wait *wait, const Wait *ahead)
{
	return ahead->process == wait->process && ahead->function == wait->function &&
	       ahead->sample->reason == wait->sample->reason;
}

// Only a wait's last part knows its waker.
static void add_overlaps(const GArray *waits, const Wait *wait, GHashTable *overlaps)
{
	uint64_t waker = wait->sample->peer.id;
	Span whole = { wait->span.start_ns - (int64_t)wait->sample->waited_ns, wait->span.end_ns };

	for (guint i = first_ending_after(waits, waker, whole.start_ns); i < waits->len; i++) {
		const Wait *ahead = &g_array_index(waits, Wait, i);
		if (ahead->thread != waker || ahead->span.start_ns >= whole.end_ns)
			return;
		if (ahead->head != wait->head && is_in_same_line(wait, ahead))
			idmap_add(overlaps, (uint64_t)wait->head << 32 | ahead->head,
				  span_length(span_clip(ahead->span, whole)));
	}
}

static uint32_t front_of(const uint32_t *behind, uint32_t head)
{
	while (behind[head])
		head = behind[head];
	return head;
}

uint32_t *find_queues(const Tree *tree, const uint32_t *heads, const uint64_t *costs)
{
	g_autoptr(GArray) waits = list_waits(tree, heads);
	g_autoptr(GHashTable) overlaps = idmap_new(NULL);
	// Beside a baseline, a cost is only part of the time.
	g_autofree uint64_t *waited = g_new0(uint64_t, tree->nodes->len);
	uint32_t *behind = g_new0(uint32_t, tree->nodes->len);

	array_each(const Wait, wait, waits) {
		waited[wait->head] += span_length(wait->span);
		if (wait->sample->peer.id)
			add_overlaps(waits, wait, overlaps);
	}
	g_autoptr(GList) pairs = idmap_by_value(overlaps);
	for (const GList *link = pairs; link; link = link->next) {
		uint64_t pair = GPOINTER_TO_SIZE(link->data);
		uint32_t head = pair >> 32, ahead = (uint32_t)pair;
		double needed = MIN_QUEUE_OVERLAP * (double)MAX(costs[head], waited[head]);
		if ((double)idmap_get(overlaps, pair) >= needed && !behind[head] &&
		    front_of(behind, ahead) != head)
			behind[head] = ahead;
	}
	for (guint i = 1; i < tree->nodes->len; i++)
		behind[i] = behind[i] ? front_of(behind, i) : 0;
	return behind;
}
