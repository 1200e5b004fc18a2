// Reads the chunks that a window touches.
#include "store/pick.h"
#include "store/private.h"

#include "base/text.h"

#include <inttypes.h>

// About 400 MB of samples and accounts.
#define MAX_ROWS 8000000
#define MAX_CLOCK_NS (1LL << 62)

typedef struct {
	int64_t id, segment, clock_ns;
	Span window; // in chunk time
} Row;

static bool damaged(const Store *store, int64_t id, GError **err)
{
	g_prefix_error(err, "%s is damaged at chunk %" PRId64 ": ", store->path, id);
	if (err && *err) {
		g_autofree char *message = (*err)->message;
		(*err)->message = g_strconcat(
			message,
			"; restore it from a copy, or choose another time with since and until",
			NULL);
	}
	return false;
}

static bool row_is_sane(const Row *row)
{
	return row->clock_ns > -MAX_CLOCK_NS / 2 && row->clock_ns < MAX_CLOCK_NS &&
	       row->window.start_ns >= 0 && row->window.end_ns >= row->window.start_ns &&
	       row->window.end_ns < MAX_CLOCK_NS / 2;
}

static GArray *find_rows(Store *store, Span window, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GArray) rows = array_new(Row);
	g_autoptr(sqlite3_stmt) select = store_prepare(
		store,
		"SELECT c.id, segment, clock_ns, start_ns, end_ns FROM segments s"
		" CROSS JOIN chunks c ON segment = s.id"
		" WHERE last_ns > ? - clock_ns AND first_ns < ? - clock_ns ORDER BY s.id, c.id",
		VALUES(window.start_ns, window.end_ns), err);
	if (!select)
		return NULL;

	int step;
	while ((step = sqlite3_step(select)) == SQLITE_ROW) {
		Row row = { sqlite3_column_int64(select, 0),
			    sqlite3_column_int64(select, 1),
			    sqlite3_column_int64(select, 2),
			    { sqlite3_column_int64(select, 3), sqlite3_column_int64(select, 4) } };
		if (!row_is_sane(&row)) {
			g_set_error(err, DWELL_ERROR, ERROR_FAILED, "its times are impossible");
			return damaged(store, row.id, err), NULL;
		}
		g_array_append_val(rows, row);
	}
	return step == SQLITE_DONE ? g_steal_pointer(&rows) : (store_failed(store, err), NULL);
}

// Holds the lock only to copy, so that decoding delays neither capture nor other queries.
static GPtrArray *read_blobs(Store *store, const char *sql, const Row *row, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GPtrArray) blobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autoptr(sqlite3_stmt) select = store_prepare(store, sql, VALUES(row->segment, row->id),
						       err);
	if (!select)
		return NULL;

	int step;
	while ((step = sqlite3_step(select)) == SQLITE_ROW) {
		const void *data = sqlite3_column_blob(select, 0);
		g_ptr_array_add(blobs,
				g_bytes_new(data, data ? sqlite3_column_bytes(select, 0) : 0));
	}
	if (step != SQLITE_DONE)
		return store_failed(store, err), NULL;
	if (!blobs->len)
		return fail_null(err, ERROR_UNAVAILABLE,
				 "the oldest data expired while it was being read; ask again");
	return g_steal_pointer(&blobs);
}

// The segment's dictionary as far as the given chunk.
static Dict *read_dictionary(Store *store, const Row *last, GError **err)
{
	g_autoptr(Dict) shared = dict_new();
	g_autoptr(GPtrArray) blobs = read_blobs(
		store, "SELECT dictionary FROM chunks WHERE segment = ? AND id <= ? ORDER BY id",
		last, err);
	if (!blobs)
		return NULL;
	for (guint i = 0; i < blobs->len; i++)
		if (!chunk_decode_dictionary(blobs->pdata[i], shared, err))
			return damaged(store, last->id - blobs->len + 1 + i, err), NULL;
	return g_steal_pointer(&shared);
}

static bool read_chunk(Store *store, const Row *row, const Dict *shared, Picker *picker,
		       GError **err)
{
	g_autoptr(GPtrArray) blobs =
		read_blobs(store, "SELECT data FROM chunks WHERE segment = ? AND id = ?", row, err);
	if (!blobs)
		return false;
	g_autoptr(Profile) chunk = chunk_decode(blobs->pdata[0], shared, err);
	if (!chunk)
		return damaged(store, row->id, err);
	chunk->window = row->window;
	picker_add(picker, chunk);
	return true;
}

static bool is_last_of_segment(const GArray *rows, const Row *row)
{
	return row == &g_array_index(rows, Row, rows->len - 1) || row[1].segment != row->segment;
}

static bool learn_family(Store *store, const GArray *rows, uint32_t pid, Family *family,
			 GError **err)
{
	array_each(const Row, row, rows) {
		if (!is_last_of_segment(rows, row))
			continue;
		g_autoptr(Dict) shared = read_dictionary(store, row, err);
		if (!shared)
			return false;
		family_learn(family, shared, pid);
	}
	return true;
}

static bool read_segment(Store *store, const Row *first, const Row *last, const Query *query,
			 Family *family, Profile *answer, GError **err)
{
	g_autoptr(Dict) shared = read_dictionary(store, last, err);
	if (!shared)
		return false;
	g_autoptr(Picker) picker = picker_new(shared, first->clock_ns, query, family, answer, err);
	if (!picker)
		return false;
	for (const Row *row = first; row <= last; row++) {
		if (!read_chunk(store, row, shared, picker, err))
			return false;
		if (answer->samples->len + answer->accounts->len + 8 * answer->calls->len >
		    MAX_ROWS)
			return fail(
				err, ERROR_USAGE,
				"the window holds more than %s samples; shorten it with since and until, or select a process",
				text_count(MAX_ROWS).s);
	}
	return true;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const Span *)a)->start_ns, ((const Span *)b)->start_ns);
}

static void find_gaps(const GArray *rows, Profile *answer)
{
	g_autoptr(GArray) covered = array_new(Span);
	int64_t reached = answer->window.start_ns;

	array_each(const Row, row, rows)
		spans_add(covered, (Span){ row->window.start_ns + row->clock_ns,
					   row->window.end_ns + row->clock_ns });
	g_array_sort(covered, by_start);
	array_each(const Span, span, covered) {
		spans_add(answer->gaps,
			  span_clip((Span){ reached, span->start_ns }, answer->window));
		reached = MAX(reached, span->end_ns);
	}
	spans_add(answer->gaps, (Span){ reached, answer->window.end_ns });
}

Profile *store_load(Store *store, Span window, const Query *query, GError **err)
{
	g_autoptr(Profile) answer = profile_new();
	g_autoptr(Family) family = family_new();
	g_autoptr(GArray) rows = find_rows(store, window, err);

	if (!rows || (query->children && !learn_family(store, rows, query->pid, family, err)))
		return NULL;
	answer->window = window;
	answer->own_only = query->viewer != EVERYONE;
	const Row *first = (const Row *)rows->data;
	array_each(const Row, row, rows) {
		if (!is_last_of_segment(rows, row))
			continue;
		if (!read_segment(store, first, row, query, family, answer, err))
			return NULL;
		first = row + 1;
	}
	find_gaps(rows, answer);
	return g_steal_pointer(&answer);
}

bool store_each(Store *store, Span window, const Query *query, StoreVisitor visit, void *context,
		GError **err)
{
	g_autoptr(Profile) whole = store_load(store, window, query, err);
	return whole && visit(context, whole, err);
}
