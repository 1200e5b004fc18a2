#include "store/bookmark.h"

#include "store/private.h"

// Leaves the mark alone if there is no such segment.
static bool read_segment(Store *store, const char *sql, int64_t value, Bookmark *mark, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(sqlite3_stmt) select = store_prepare(store, sql, VALUES(value), err);
	if (!select)
		return false;

	int step = sqlite3_step(select);
	if (step == SQLITE_ROW) {
		mark->segment = sqlite3_column_int64(select, 0);
		mark->clock_ns = sqlite3_column_int64(select, 1);
	}
	return step == SQLITE_ROW || step == SQLITE_DONE || store_failed(store, err);
}

// The last segment that began by then, or else the first.
bool bookmark_place(Store *store, int64_t unix_ns, Bookmark *mark, GError **err)
{
	*mark = (Bookmark){ unix_ns };
	return read_segment(store,
			    "SELECT id, clock_ns FROM segments s WHERE NOT resolution_ns ORDER BY"
			    " id * (clock_ns + (SELECT start_ns FROM chunks WHERE segment = s.id"
			    " ORDER BY id LIMIT 1) <= ?) DESC, id LIMIT 1",
			    unix_ns, mark, err);
}

bool bookmark_follow(Store *store, Bookmark *mark, GError **err)
{
	int64_t clock_ns = mark->clock_ns;

	if (!read_segment(store, "SELECT id, clock_ns FROM segments WHERE id = ?", mark->segment,
			  mark, err))
		return false;
	mark->unix_ns += mark->clock_ns - clock_ns;
	return true;
}

bool store_captured_ns(Store *store, Span window, int64_t *ns, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GArray) covered = array_new(Span);
	g_autoptr(sqlite3_stmt) select = store_prepare(
		store,
		"SELECT start_ns + clock_ns AS a, end_ns + clock_ns AS b FROM segments s"
		" CROSS JOIN chunks ON segment = s.id WHERE b > ? AND a < ? ORDER BY a",
		VALUES(window.start_ns, window.end_ns), err);
	if (!select)
		return false;

	int step;
	while ((step = sqlite3_step(select)) == SQLITE_ROW)
		spans_add(covered, span_clip((Span){ sqlite3_column_int64(select, 0),
						     sqlite3_column_int64(select, 1) },
					     window));
	*ns = spans_length(covered);
	return step == SQLITE_DONE || store_failed(store, err);
}
