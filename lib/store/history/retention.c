// Chooses which segments go.
#include "store/history/internal.h"

// The most that each kind of rollup may take from full detail, as a part of the size.
#define HOURS_PART 10
#define MINUTES_PART 5

// Gives pages back to the file system only if the limit was lowered; others are used again.
static bool shrink_file(Db *db, uint64_t max_bytes, GError **err)
{
	int64_t bytes = 0;

	if (!db_run(db, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
		    NULL, 0, &bytes, err))
		return false;
	return (uint64_t)bytes <= max_bytes + max_bytes / 32 ||
	       !sqlite3_exec(db->sql, "PRAGMA incremental_vacuum", NULL, NULL, NULL) ||
	       db_failed(db, err);
}

static bool drop(Db *db, int64_t id, uint64_t max_bytes, GError **err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);

	return db_transaction(db, segment_delete(db, id, err) && shrink_file(db, max_bytes, err),
			      err);
}

static uint64_t bytes_at(const GArray *segments, int64_t resolution_ns)
{
	uint64_t bytes = 0;

	array_each(const Segment, segment, segments)
		bytes += segment->resolution_ns == resolution_ns ? segment->bytes : 0;
	return bytes;
}

// Rollups that take more than their part, or else full detail, or else anything.
static const Segment *choose(const Store *store, const Db *db, const GArray *oldest_first,
			     uint64_t max_bytes)
{
	int64_t resolution_ns = bytes_at(oldest_first, HOUR) > max_bytes / HOURS_PART	  ? HOUR :
				bytes_at(oldest_first, MINUTE) > max_bytes / MINUTES_PART ? MINUTE :
											    0;
	const Segment *other = NULL;

	array_each(const Segment, segment, oldest_first) {
		if (store_is_writing(store, db, segment))
			continue;
		if (segment->resolution_ns == resolution_ns)
			return segment;
		other = other ?: segment;
	}
	return other;
}

bool trim_to_size(const Store *store, Db *db, uint64_t max_bytes, uint64_t *dropped_rows,
		  GError **err)
{
	while (db_is_over(db, max_bytes)) {
		g_autoptr(GArray) all = segments_find(db, "true ORDER BY written_ns, id", NULL, 0,
						      err);
		const Segment *segment = all ? choose(store, db, all, max_bytes) : NULL;
		if (!segment)
			return all;
		if (!drop(db, segment->id, max_bytes, err))
			return false;
		if (dropped_rows)
			*dropped_rows += segment->rows;
	}
	return true;
}

bool trim_to_age(Db *db, Retention retention, int64_t now_ns, GError **err)
{
	g_autoptr(GArray) old = segments_find(
		db, "rolled AND written_ns < ? OR resolution_ns AND written_ns < ?",
		VALUES(now_ns - retention.detail_ns, now_ns - retention.rollups_ns), err);

	for (guint i = 0; old && i < old->len; i++)
		if (!drop(db, g_array_index(old, Segment, i).id, retention.max_bytes, err))
			return false;
	return old;
}
