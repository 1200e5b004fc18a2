// How old the data in a history is. The wall clock cannot say: a jump of it looks like time in
// which the daemon was down. So data ages on the history's own clock, which runs only while a
// daemon has the history open, and goes on at each start from where it stopped.
#include "store/core/state.h"

// While nothing is written, the clock is saved this often.
#define QUIET_STEP_NS (10 * MINUTE)
// A segment is written to for an hour at most. One that claims to be written long after the latest
// that was begun was stamped by a wall clock that ran ahead.
#define LATEST_WRITE                                                                           \
	"SELECT max(written_ns) FROM segments WHERE written_ns <= 7200e9 + (SELECT written_ns" \
	" FROM segments ORDER BY iif(resolution_ns, origin, id) DESC LIMIT 1)"

// Both are 0 for a history without data.
static bool read_clock(Db *db, int64_t *written_ns, int64_t *quiet_ns)
{
	*quiet_ns = 0;
	return db_run(db, LATEST_WRITE, NULL, 0, written_ns, NULL) &&
	       (!db_has_table(db, "quiet") ||
		db_run(db, "SELECT quiet_ns FROM quiet WHERE written_ns = ?", VALUES(*written_ns),
		       quiet_ns, NULL));
}

static void shift_memory(Store *store, int64_t by_ns)
{
	Db *memory = store->dbs[MEMORY_DB];
	g_autoptr(GMutexLocker) locker = memory ? g_mutex_locker_new(&memory->lock) : NULL;

	if (memory)
		db_run(memory, "UPDATE segments SET written_ns = written_ns + ?", VALUES(by_ns),
		       NULL, NULL);
}

void age_resume(Store *store)
{
	Db *db = store->dbs[FILE_DB];
	int64_t written_ns, quiet_ns;

	if (!db || !store->age.has_started || store->age.has_resumed)
		return;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	store->age.has_resumed = read_clock(db, &written_ns, &quiet_ns);
	if (!store->age.has_resumed || !written_ns)
		return;
	int64_t offset_ns = written_ns + quiet_ns - store->age.started_ns, ahead = 0;
	db_run(db, "SELECT count(*) FROM segments WHERE written_ns > ?", VALUES(written_ns), &ahead,
	       NULL);
	if (ahead)
		db_transaction(db,
			       db_run(db, "UPDATE segments SET written_ns = min(written_ns, ?)",
				      VALUES(written_ns), NULL, NULL),
			       NULL);
	shift_memory(store, offset_ns - store->age.offset_ns);
	store->age.offset_ns = offset_ns;
}

void age_start(Store *store, int64_t monotonic_ns)
{
	// A new history's clock may start anywhere.
	if (!store->age.has_started)
		store->age = (AgeClock){ .has_started = true,
					 .started_ns = monotonic_ns,
					 .offset_ns = clocks_unix_ns(store->clocks) };
	age_resume(store);
}

void age_save(Store *store, int64_t monotonic_ns)
{
	Db *db = store->dbs[FILE_DB];
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	int64_t now_ns = monotonic_ns + store->age.offset_ns, written_ns, quiet_ns;

	if (!read_clock(db, &written_ns, &quiet_ns) || !written_ns ||
	    now_ns < written_ns + quiet_ns + QUIET_STEP_NS)
		return;
	db_transaction(
		db,
		db_execute(
			db,
			"CREATE TABLE IF NOT EXISTS quiet (written_ns, quiet_ns); DELETE FROM quiet",
			NULL) &&
			db_run(db, "INSERT INTO quiet VALUES (?, ?)",
			       VALUES(written_ns, now_ns - written_ns), NULL, NULL),
		NULL);
}
