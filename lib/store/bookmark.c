#include "store/bookmark.h"

#include "store/core/state.h"

#define OWN "NOT sent AND NOT resolution_ns"

static int by_start(const void *first, const void *second)
{
	const Segment *a = first, *b = second;
	return COMPARE(a->window.start_ns + a->clock_ns, b->window.start_ns + b->clock_ns);
}

// From the file and from memory, the earliest first.
static GArray *find(Store *store, const char *condition, const int64_t *values, int count,
		    GError **err)
{
	GArray *all = store_find_segments(store, condition, values, count, err);

	if (all)
		g_array_sort(all, by_start);
	return all;
}

// In the last segment that began by then, or else the first.
bool bookmark_place(Store *store, int64_t unix_ns, Bookmark *mark, GError **err)
{
	g_autoptr(GArray) segments = find(store, OWN, NULL, 0, err);
	if (!segments)
		return false;

	*mark = (Bookmark){ unix_ns };
	array_each(const Segment, segment, segments)
		if (!mark->stream || segment->window.start_ns + segment->clock_ns <= unix_ns)
			*mark = (Bookmark){ unix_ns, segment->stream, segment->window.start_ns,
					    segment->clock_ns };
	return true;
}

bool bookmark_follow(Store *store, Bookmark *mark, GError **err)
{
	g_autoptr(GArray) segments = find(store, OWN " AND stream = ? AND start_ns = ?",
					  VALUES(mark->stream, mark->start_ns), err);

	if (segments && segments->len) {
		int64_t clock_ns = g_array_index(segments, Segment, 0).clock_ns;
		mark->unix_ns += clock_ns - mark->clock_ns;
		mark->clock_ns = clock_ns;
	}
	return segments;
}

bool store_own_span(Store *store, Span *span, GError **err)
{
	return store_span_of(store, OWN, span, err);
}

bool store_own_ns(Store *store, Span window, int64_t *ns, GError **err)
{
	g_autoptr(GArray) segments = find(store, OWN, NULL, 0, err);
	g_autoptr(GArray) covered = array_new(Span);
	if (!segments)
		return false;

	array_each(const Segment, segment, segments)
		spans_add(covered,
			  span_clip(span_shift(segment->window, segment->clock_ns), window));
	*ns = spans_length(covered);
	return true;
}

bool store_own_next(Store *store, int64_t unix_ns, int64_t *next_ns, GError **err)
{
	g_autoptr(GArray) segments = find(store, OWN " AND end_ns > ? - clock_ns", VALUES(unix_ns),
					  err);
	const Segment *first = segments && segments->len ? (Segment *)segments->data : NULL;

	*next_ns = first ? MAX(first->window.start_ns + first->clock_ns, unix_ns) : unix_ns;
	return segments;
}

// Selecting by name all the time would lose what was captured before the host was renamed.
Profile *store_load_own(Store *store, Span window, const char *host, GError **err)
{
	g_autoptr(GArray) others =
		find(store, "sent AND last_ns > ? - clock_ns AND first_ns < ? - clock_ns",
		     VALUES(window.start_ns, window.end_ns), err);
	g_autoptr(Query) query = query_new();

	query->detail = DETAIL_FULL;
	if (!others ||
	    (others->len && !selector_add(query->selector, LABEL_HOST, host, false, err)))
		return NULL;
	return store_load(store, window, query, err);
}
