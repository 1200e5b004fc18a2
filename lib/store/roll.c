// Makes the minute and hour rollups of a finished segment, a minute at a time.
#include "rollup/rollup.h"
#include "store/pick.h"
#include "store/private.h"

#include <math.h>

#define FOREVER_NS (1LL << 61)
// A chunk that claims to be longer gets longer rollups.
#define MAX_MINUTES 1440

typedef struct {
	Packer packer;
	GArray *chunks; // Packed
} Level;

typedef struct {
	Db *db;
	const Segment *segment;
	const IdleRules *rules;
	Query *everything;
	GArray *chunks;
	Dict *shared;
	Profile *minutes; // all of them, for the hour
	Level levels[2];
} Rolling;

static void level_init(Level *level, const Segment *origin, int64_t resolution_ns)
{
	packer_init(&level->packer,
		    (Segment){ .resolution_ns = resolution_ns, .origin = origin->id });
	level->chunks = array_new(Packed);
	g_array_set_clear_func(level->chunks, packed_clear);
}

static void level_add(Level *level, const Profile *chunk)
{
	g_array_append_vals(level->chunks, (Packed[]){ packer_pack(&level->packer, chunk) }, 1);
}

static void rolling_clear(Rolling *rolling)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rolling->levels); i++) {
		packer_clear(&rolling->levels[i].packer);
		g_array_unref(rolling->levels[i].chunks);
	}
	query_free(rolling->everything);
	g_clear_pointer(&rolling->chunks, g_array_unref);
	dict_unref(rolling->shared);
	profile_free(rolling->minutes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rolling, rolling_clear)

// What reaches beyond the segment goes to its first and last minute.
static Profile *read_minute(const Rolling *rolling, Span minute, GError **err)
{
	Span whole = rolling->segment->window;
	g_autoptr(Profile) profile = profile_new();

	profile->window = (Span){ minute.start_ns > whole.start_ns ? minute.start_ns : 0,
				  minute.end_ns < whole.end_ns ? minute.end_ns : FOREVER_NS };
	g_autoptr(Picker) picker = picker_new(rolling->shared, 0, rolling->everything, NULL,
					      profile, NULL);
	picker_partition(picker);
	array_each(const Packed, packed, rolling->chunks) {
		if (!span_length(span_clip(packed->reach, profile->window)))
			continue;
		g_autoptr(GError) error = NULL;
		g_autoptr(Profile) chunk = segment_read_chunk(rolling->db, rolling->segment, packed,
							      rolling->shared, &error);
		if (chunk)
			picker_add(picker, chunk);
		else if (error_code(error) == ERROR_DAMAGED)
			profile_note(profile,
				     "Some seconds of this time were damaged, and are missing.");
		else
			return g_propagate_error(err, g_steal_pointer(&error)), NULL;
	}
	profile->window = minute;
	return g_steal_pointer(&profile);
}

static bool roll_minute(Rolling *rolling, Span minute, GError **err)
{
	g_autoptr(Profile) detail = read_minute(rolling, minute, err);
	if (!detail)
		return false;

	idle_mark(rolling->rules, detail);
	g_autoptr(Profile) rolled = rollup(detail, 1);
	g_autoptr(Picker) picker = picker_new(rolled->dict, 0, rolling->everything, NULL,
					      rolling->minutes, NULL);
	level_add(&rolling->levels[0], rolled);
	picker_add(picker, rolled);
	return true;
}

static bool make_rollups(Rolling *rolling, const int *stop, GError **err)
{
	const Segment *segment = rolling->segment;
	GArray *chunks = rolling->chunks;
	int count = 0;

	if (!segment_read_dictionary(rolling->db, segment, 0,
				     g_array_index(chunks, Packed, chunks->len - 1).id,
				     rolling->shared, err))
		return false;
	rolling->minutes->window = (Span){ 0, FOREVER_NS };
	for (Span minute = segment->window; minute.start_ns < segment->window.end_ns;
	     minute.start_ns = minute.end_ns) {
		int64_t left_ns = MINUTE - (minute.start_ns + segment->clock_ns) % MINUTE;
		minute.end_ns = ++count < MAX_MINUTES ?
					MIN(minute.start_ns + left_ns, segment->window.end_ns) :
					segment->window.end_ns;
		if (g_atomic_int_get(stop))
			return fail(err, ERROR_UNAVAILABLE, "the daemon is stopping");
		if (!roll_minute(rolling, minute, err))
			return false;
	}
	rolling->minutes->window = segment->window;
	idle_mark(rolling->rules, rolling->minutes);
	g_autoptr(Profile) hour = rollup(rolling->minutes, (size_t)sqrt(MAX(count, 1)));
	level_add(&rolling->levels[1], hour);
	return true;
}

// The clock may have been stepped meanwhile, or the segment dropped.
static bool save(Store *store, Rolling *rolling, size_t levels, GError **err)
{
	Db *db = rolling->db;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GArray) now = segments_find(db, "id = ?", VALUES(rolling->segment->id), err);
	g_autoptr(GMutexLocker) db_locker = g_mutex_locker_new(&db->lock);
	if (!now || !db_begin(db, err))
		return false;

	const Segment *origin = now->len ? (const Segment *)now->data : rolling->segment;
	bool good = db_run(db, "UPDATE segments SET rolled = 1 WHERE id = ?", VALUES(origin->id),
			   NULL, err);
	for (Level *level = rolling->levels; good && level < rolling->levels + levels; level++) {
		Segment *segment = &level->packer.segment;
		segment->clock_ns = origin->clock_ns;
		segment->stream = origin->stream;
		segment->sent = origin->sent;
		segment->written_ns = origin->written_ns;
		good = segment_insert(db, segment, (Packed *)level->chunks->data,
				      level->chunks->len, err);
	}
	return db_end(db, good, err);
}

// A segment whose dictionary is damaged gets no rollups, and is not tried again.
bool segment_roll(Store *store, Db *db, const Segment *segment, const IdleRules *rules,
		  const int *stop, GError **err)
{
	g_auto(Rolling) rolling = { db,
				    segment,
				    rules,
				    query_new(),
				    segment_list(db, segment, (Span){ INT64_MIN, INT64_MAX }, err),
				    dict_new(),
				    profile_new() };
	g_autoptr(GError) error = NULL;

	level_init(&rolling.levels[0], segment, MINUTE);
	level_init(&rolling.levels[1], segment, HOUR);
	if (!rolling.chunks)
		return false;
	bool has_rollups = rolling.chunks->len && span_length(segment->window) &&
			   make_rollups(&rolling, stop, &error);
	if (error && error_code(error) != ERROR_DAMAGED)
		return g_propagate_error(err, g_steal_pointer(&error)), false;
	return save(store, &rolling, has_rollups ? G_N_ELEMENTS(rolling.levels) : 0, err);
}
