// Keeps this host's segments in order, and in the past, whatever the wall clock does.
//
// Each segment remembers the date that the wall clock gave it, and shows that one if it can. It
// cannot if it would then be more recent than is provable: by its age, or by the monotonic clock
// of its boot. Since the given dates are kept, a clock that comes back puts everything back.
#include "store/core/state.h"

#include "base/text.h"

#define RECENT_NS (10 * MINUTE)
#define SMALL_STEP_NS MINUTE
#define BOOT_SHIFT 40
// Two clocks agree against a third if they are this many times nearer to each other than to it.
#define AGREEMENT 4
// In 2109. A clock can be set later than a file can hold.
#define LATEST_BOOT_NS (4400000000 * SECOND)

// A segment together with its rollups.
typedef struct {
	int64_t origin, stream;
	int64_t given_ns, shown_ns, wanted_ns; // values of clock_ns
	int64_t base_ns; // a clock_ns plus this is how far that wall clock leads the history's own
	int64_t most_lead_ns; // of those that were given to it and to the earlier ones
} Dated;

Clocks clocks_read(void)
{
	for (;;) {
		int64_t before = monotonic_ns(), boot = clock_ns(CLOCK_BOOTTIME);
		int64_t real = clock_ns(CLOCK_REALTIME);
		if (monotonic_ns() - before < MILLISECOND) // Not preempted in between.
			return (Clocks){ boot - before, MIN(real - boot, LATEST_BOOT_NS) };
	}
}

int64_t store_new_stream(void)
{
	static gsize boot;

	if (g_once_init_enter(&boot)) {
		g_autofree char *id = text_read_file("/proc/sys/kernel/random/boot_id", 64, NULL);
		guint32 bits = id ? (guint32)g_ascii_strtoull(id, NULL, 16) : g_random_int();
		g_once_init_leave(&boot, (bits >> 9) | 1);
	}
	uint64_t random = (uint64_t)g_random_int() << 32 | g_random_int();
	return (int64_t)(boot << BOOT_SHIFT | random >> (64 - BOOT_SHIFT) | 1);
}

static int64_t given_lead(const Dated *dated)
{
	return dated->given_ns + dated->base_ns;
}

static bool read_given(Db *db, GArray *all)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	bool has_table = db_has_table(db, "given");
	int64_t most_ns = INT64_MIN;

	array_each(Dated, dated, all) {
		int64_t given_ns = 0;
		if (has_table && !db_run(db, "SELECT clock_ns FROM given WHERE origin = ?",
					 VALUES(dated->origin), &given_ns, NULL))
			return false;
		dated->given_ns = given_ns ?: dated->shown_ns;
		dated->most_lead_ns = most_ns = MAX(most_ns, given_lead(dated));
	}
	return true;
}

// The oldest first.
static GArray *read_dated(Db *db)
{
	g_autoptr(GArray) forms = segments_find(
		db, "NOT sent ORDER BY iif(resolution_ns, origin, id), end_ns DESC", NULL, 0, NULL);
	g_autoptr(GArray) all = array_new(Dated);
	if (!forms)
		return NULL;

	array_each(const Segment, form, forms) {
		Dated dated = { segment_origin(form), form->stream, .shown_ns = form->clock_ns,
				.base_ns = form->window.end_ns - form->written_ns };
		if (!all->len || g_array_index(all, Dated, all->len - 1).origin != dated.origin)
			g_array_append_val(all, dated);
	}
	return read_given(db, all) ? g_steal_pointer(&all) : NULL;
}

// Whether its clock was behind: one before it agrees with those after it, and it with neither.
static bool was_behind(const Dated *first, const Dated *dated, int64_t later_lead_ns)
{
	int64_t lead_ns = given_lead(dated);

	for (const Dated *earlier = dated; earlier-- > first;) {
		if (earlier->most_lead_ns - lead_ns < CLOCK_STEP_NS)
			break;
		if (ABS(later_lead_ns - given_lead(earlier)) <
		    (given_lead(earlier) - lead_ns) / AGREEMENT)
			return true;
	}
	return false;
}

// later stands for the present. Returns whether anything has to move.
static bool choose_dates(GArray *all, Dated later)
{
	Dated *first = (Dated *)all->data;
	bool moves = false;

	for (guint i = all->len; i-- > 0; later = first[i]) {
		Dated *dated = &first[i];
		int64_t latest_ns = later.wanted_ns + later.base_ns - dated->base_ns;
		if (dated->stream >> BOOT_SHIFT == later.stream >> BOOT_SHIFT)
			latest_ns = MIN(latest_ns, later.wanted_ns);
		bool is_wrong = dated->given_ns - latest_ns >= CLOCK_STEP_NS ||
				was_behind(first, dated, latest_ns + dated->base_ns);
		dated->wanted_ns = is_wrong ? latest_ns : dated->given_ns;
		moves |= dated->wanted_ns != dated->shown_ns;
	}
	return moves;
}

static bool write_dates(Db *db, const GArray *all)
{
	if (!db_execute(db,
			"CREATE TABLE IF NOT EXISTS given (origin INTEGER PRIMARY KEY, clock_ns);"
			"DELETE FROM given",
			NULL))
		return false;
	array_each(const Dated, dated, all)
		if (!db_run(db, "INSERT INTO given VALUES (?, ?)",
			    VALUES(dated->origin, dated->wanted_ns), NULL, NULL))
			return false;
	if (!db_execute(
		    db,
		    "UPDATE segments SET clock_ns = (SELECT clock_ns FROM given WHERE given.origin ="
		    " iif(resolution_ns, segments.origin, id)) WHERE NOT sent; DELETE FROM given",
		    NULL))
		return false;
	array_each(const Dated, dated, all)
		if (dated->wanted_ns != dated->given_ns &&
		    !db_run(db, "INSERT INTO given VALUES (?, ?)",
			    VALUES(dated->origin, dated->given_ns), NULL, NULL))
			return false;
	return true;
}

static bool settle(const Store *store, Db *db)
{
	g_autoptr(GArray) all = read_dated(db);
	Dated present = { .stream = store->stream,
			  .wanted_ns = clocks_unix_ns(store->clocks),
			  .base_ns = -store->age.offset_ns };

	if (!all || !choose_dates(all, present))
		return all;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	return db_transaction(db, write_dates(db, all), NULL);
}

#define RECENT_ORIGINS "(SELECT id FROM segments WHERE stream = ?1 AND end_ns >= ?2)"

// A step forward can be a machine that was paused, whose earlier dates were right. So it gives new
// ones only to what is recent, which keeps "the last five minutes" true.
static bool move_recent(const Store *store, Db *db, int64_t step_ns, int64_t now_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&db->lock);
	int64_t from_ns = now_ns - RECENT_NS;

	return db_transaction(db,
			      db_run(db,
				     "UPDATE segments SET clock_ns = clock_ns + ?3"
				     " WHERE iif(resolution_ns, origin, id) IN " RECENT_ORIGINS,
				     VALUES(store->stream, from_ns, step_ns), NULL, NULL) &&
				      (!db_has_table(db, "given") ||
				       db_run(db,
					      "DELETE FROM given WHERE origin IN " RECENT_ORIGINS,
					      VALUES(store->stream, from_ns), NULL, NULL)),
			      NULL);
}

static void give_new_dates(Store *store, int64_t step_ns, int64_t now_ns)
{
	Writer *writer = g_hash_table_lookup(store->writers, ID(store->stream));

	for (int i = 0; writer && i < DBS; i++)
		if (store->dbs[i])
			move_recent(store, store->dbs[i], step_ns, now_ns);
	if (writer)
		writer->packer.segment.clock_ns += step_ns;
}

// After a large step back all given dates stay, in case the clock returns. The next chunk then
// begins a segment, since its clock differs from the writer's.
void dates_follow(Store *store, Clocks clocks, int64_t now_ns)
{
	int64_t step_ns = clocks.boot_ns - store->clocks.boot_ns;

	if (ABS(clocks.suspended_ns - store->clocks.suspended_ns) >= CLOCK_STEP_NS)
		store->clocks.suspended_ns = clocks.suspended_ns;
	if (ABS(step_ns) < CLOCK_STEP_NS)
		return;
	if (step_ns > -SMALL_STEP_NS)
		give_new_dates(store, step_ns, now_ns);
	store->clocks.boot_ns = clocks.boot_ns;
	store->are_dates_settled = false;
}

void dates_settle(Store *store)
{
	if (store->are_dates_settled)
		return;
	store->are_dates_settled = store->age.has_resumed && !store->dbs[MEMORY_DB];
	for (int i = 0; i < DBS; i++)
		if (store->dbs[i] && !settle(store, store->dbs[i]))
			store->are_dates_settled = false;
}
