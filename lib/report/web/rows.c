#include "report/web/rows.h"

#define MOST_SLOTS 4096
// Deep stacks weigh on an answer as rows do.
#define STACKS_PER_ROW 3

static int by_thread_and_time(const void *left, const void *right, void *dict)
{
	const WebRow *a = left, *b = right;

	return COMPARE(dict_thread(dict, a->thread)->id, dict_thread(dict, b->thread)->id) ?:
		       COMPARE(a->span.start_ns, b->span.start_ns);
}

static bool is_wait(const WebRow *row)
{
	return row->weight == (uint64_t)span_length(row->span);
}

static bool continues(const WebRow *row, const WebRow *last)
{
	return is_wait(row) && is_wait(last) && !row->count &&
	       last->span.end_ns == row->span.start_ns && last->thread == row->thread &&
	       last->stack == row->stack && last->kind == row->kind && last->facts == row->facts;
}

void rows_join(GArray *rows, const Dict *dict)
{
	WebRow *last = NULL;
	guint kept = 0;

	g_array_sort_with_data(rows, by_thread_and_time, (void *)dict);
	array_each(const WebRow, row, rows) {
		WebRow joined = *row;
		if (last && continues(row, last)) {
			joined.span.start_ns = last->span.start_ns;
			joined.weight += last->weight;
			joined.count = last->count;
		} else {
			last = &g_array_index(rows, WebRow, kept++);
		}
		*last = joined;
	}
	g_array_set_size(rows, kept);
}

// A row longer than a slot stays apart from the short ones, or it would smear them.
static void merge(GArray *rows, int64_t start_ns, int64_t slot_ns)
{
	Intern keys;

	intern_init(&keys, 10 * sizeof(uint32_t));
	array_each(const WebRow, row, rows) {
		uint32_t slot = (row->span.start_ns - start_ns) / slot_ns, before = keys.count;
		uint32_t index = intern_add(
			&keys, (uint32_t[]){ 2 * slot + 1 + (span_length(row->span) > 2 * slot_ns),
					     row->thread, row->stack, row->kind, row->cpu,
					     (uint32_t)row->waker, row->waker_name,
					     row->waker_stack, row->facts, 0 });
		WebRow *sum = &g_array_index(rows, WebRow, index - 1);
		if (index == before) {
			*sum = *row;
			continue;
		}
		sum->span = span_join(sum->span, row->span);
		sum->weight += row->weight;
		sum->count += row->count;
	}
	g_array_set_size(rows, keys.count - 1);
	intern_clear(&keys);
}

static size_t mark_stack(const Dict *dict, bool *seen, uint32_t stack)
{
	size_t count = 0;

	for (; stack && !seen[stack]; stack = dict_stack(dict, stack)->parent, count++)
		seen[stack] = true;
	return count;
}

static bool fits(const GArray *rows, const Dict *dict, size_t limit)
{
	if (rows->len > limit)
		return false;
	g_autofree bool *seen = g_new0(bool, dict->stacks.count);
	size_t stacks = 0;

	array_each(const WebRow, row, rows)
		stacks += mark_stack(dict, seen, row->stack) +
			  mark_stack(dict, seen, row->waker_stack);
	return stacks <= STACKS_PER_ROW * limit;
}

static uint32_t thread_for_service(Dict *dict, uint32_t thread)
{
	Thread all = { .flags = THREAD_MERGED };

	all.labels[LABEL_COMM] = dict_thread(dict, thread)->labels[LABEL_COMM];
	all.labels[LABEL_SERVICE_NAME] = dict_thread(dict, thread)->labels[LABEL_SERVICE_NAME];
	return intern_add(&dict->threads, &all);
}

static void fold_light_rows(GArray *rows, Dict *dict, uint64_t least)
{
	uint32_t minor = dict_add_marker(dict, 0, MARKER_MINOR, 0);

	array_each(WebRow, row, rows) {
		row->cpu = CPU_UNKNOWN;
		row->waker = row->waker_name = row->waker_stack = row->facts = 0;
		if (row->weight < least) {
			row->stack = row->stack ? minor : 0;
			row->thread = thread_for_service(dict, row->thread);
		}
	}
}

int64_t rows_coarsen(GArray *rows, Dict *dict, Span window, size_t limit, bool *has_folded)
{
	int64_t length_ns = MAX(span_length(window), 1), slot_ns = 0;

	for (int slots = MOST_SLOTS; slots && !fits(rows, dict, limit); slots /= 4) {
		slot_ns = length_ns / slots + 1;
		merge(rows, window.start_ns, slot_ns);
	}
	for (uint64_t least = 1; least && !fits(rows, dict, limit); least *= 4) {
		fold_light_rows(rows, dict, least);
		merge(rows, window.start_ns, slot_ns = length_ns + 1);
		*has_folded = true;
	}
	if (slot_ns)
		g_array_sort_with_data(rows, by_thread_and_time, dict);
	return slot_ns;
}
