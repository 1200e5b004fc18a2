// Makes the minute and hour rollups of a segment, a minute at a time.
#include "store/chunk/chunk_filter.h"
#include "store/history/internal.h"
#include "store/rollup/rollup.h"

#include <math.h>

#define FOREVER_NS (1LL << 61)
// A chunk that claims to be longer gets longer rollups.
#define MAX_MINUTES 1440
// A query reads what is not rolled up yet in full, and each instalment reads the dictionary again.
#define INSTALMENT_ROWS 50000

typedef struct {
	Packer packer;
	GArray *chunks; // PackedChunk, not stored yet
} Level;

enum { MINUTES, HOURS, LEVELS };

typedef struct {
	Db *db;
	const Segment *segment;
	bool is_last;
	const IdleRules *rules;
	Query *everything;
	Dict *shared;
	Profile *minutes; // all of them, for the hour
	int minute_count;
	GArray *chunks;
	Span span; // of this instalment
	Level levels[LEVELS];
} RollUp;

// The instalments so far. If there are none it has no id, and ends where the segment starts.
static bool find_minutes(Db *db, const Segment *origin, Segment *minutes, GError **err)
{
	g_autoptr(GArray) found = segments_find(db, "resolution_ns = ? AND origin = ?",
						VALUES(MINUTE, origin->id), err);

	*minutes = found && found->len ? g_array_index(found, Segment, 0) :
					 (Segment){ .resolution_ns = MINUTE,
						    .origin = origin->id,
						    .window.end_ns = origin->window.start_ns };
	return found;
}

// Always short of the end, so that the last instalment has a minute for what reaches beyond that.
static int64_t last_minute_ns(const Segment *segment)
{
	int64_t before_end_ns = segment->window.end_ns - 1;
	return before_end_ns - (before_end_ns + segment->clock_ns) % MINUTE;
}

bool segment_is_due(Db *db, const Segment *segment)
{
	Segment minutes;

	if (segment->rows < INSTALMENT_ROWS || !find_minutes(db, segment, &minutes, NULL))
		return false;
	int64_t ready_ns = span_length((Span){ minutes.window.end_ns, last_minute_ns(segment) });
	return ready_ns && last_minute_ns(segment) < segment->window.end_ns &&
	       (double)segment->rows * (double)ready_ns >=
		       INSTALMENT_ROWS * (double)span_length(segment->window);
}

static void level_init(Level *level, Segment segment, const Segment *origin)
{
	segment_copy_dates(&segment, origin);
	packer_init(&level->packer, segment);
	level->chunks = array_new(PackedChunk);
	g_array_set_clear_func(level->chunks, packed_clear);
}

static void level_add(Level *level, const Profile *chunk)
{
	g_array_append_vals(level->chunks, (PackedChunk[]){ packer_pack(&level->packer, chunk) },
			    1);
}

static void roll_up_clear(RollUp *job)
{
	for (Level *level = job->levels; level < job->levels + LEVELS; level++) {
		packer_clear(&level->packer);
		g_clear_pointer(&level->chunks, g_array_unref);
	}
	query_free(job->everything);
	g_clear_pointer(&job->chunks, g_array_unref);
	dict_unref(job->shared);
	profile_free(job->minutes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RollUp, roll_up_clear)

static int64_t last_id(const GArray *chunks)
{
	return g_array_index(chunks, PackedChunk, chunks->len - 1).id;
}

// Takes up the earlier instalments' dictionary and, for the hour, their minutes.
static bool resume(RollUp *job, GError **err)
{
	Packer *packer = &job->levels[MINUTES].packer;
	g_autoptr(GArray) chunks = segment_list(job->db, &packer->segment, ALWAYS, err);
	if (!chunks ||
	    (chunks->len && !segment_read_dictionary(job->db, &packer->segment, 0, last_id(chunks),
						     packer->shared, err)))
		return false;

	g_autoptr(ChunkFilter) filter = chunk_filter_new(packer->shared, 0, job->everything, NULL,
							 job->minutes, NULL);
	packer->written = dict_mark(packer->shared);
	for (guint i = 0; job->is_last && i < chunks->len; i++, job->minute_count++) {
		g_autoptr(Profile) chunk = segment_read_chunk(
			job->db, &packer->segment, &g_array_index(chunks, PackedChunk, i),
			packer->shared, CHUNK_WHOLE, err);
		if (!chunk)
			return false;
		chunk_filter_add(filter, chunk);
	}
	return true;
}

static bool is_in_instalment(const RollUp *job, const PackedChunk *chunk)
{
	return job->is_last || chunk->window.start_ns < job->span.end_ns;
}

// What reaches back before the instalment goes to its first minute, and what reaches beyond the
// segment to the very last.
static Profile *read_minute(const RollUp *job, Span minute, GError **err)
{
	Span whole = job->span;
	g_autoptr(Profile) profile = profile_new();

	profile->window = (Span){ minute.start_ns > whole.start_ns ? minute.start_ns : 0,
				  minute.end_ns < job->segment->window.end_ns ? minute.end_ns :
										FOREVER_NS };
	g_autoptr(ChunkFilter) filter = chunk_filter_new(job->shared, 0, job->everything, NULL,
							 profile, NULL);
	chunk_filter_partition(filter);
	array_each(const PackedChunk, packed, job->chunks) {
		Span rest = { packed_rest_ns(packed, whole.start_ns), FOREVER_NS };
		if (!is_in_instalment(job, packed) ||
		    !span_length(span_clip(span_clip(packed->reach, rest), profile->window)))
			continue;
		g_autoptr(GError) error = NULL;
		g_autoptr(Profile) chunk = segment_read_chunk(job->db, job->segment, packed,
							      job->shared, CHUNK_WHOLE, &error);
		chunk_filter_start_at(filter, rest.start_ns);
		if (chunk)
			chunk_filter_add(filter, chunk);
		else if (error_code(error) == ERROR_DAMAGED)
			profile_note(profile,
				     "Some seconds of this time were damaged, and are missing.");
		else
			return g_propagate_error(err, g_steal_pointer(&error)), NULL;
	}
	if (dict_has_lost_entries(job->shared))
		profile_note(profile, LOST_NAMES_NOTE);
	profile->window = minute;
	return g_steal_pointer(&profile);
}

static bool roll_minute(RollUp *job, Span minute, GError **err)
{
	g_autoptr(Profile) detail = read_minute(job, minute, err);
	if (!detail)
		return false;

	idle_mark(job->rules, detail);
	g_autoptr(Profile) rolled = rollup(detail, 1);
	level_add(&job->levels[MINUTES], rolled);
	if (job->is_last) {
		g_autoptr(ChunkFilter) filter = chunk_filter_new(rolled->dict, 0, job->everything,
								 NULL, job->minutes, NULL);
		chunk_filter_add(filter, rolled);
	}
	return true;
}

static void roll_hour(RollUp *job)
{
	job->minutes->window = job->segment->window;
	idle_mark(job->rules, job->minutes);
	g_autoptr(Profile) hour = rollup(job->minutes, (size_t)sqrt(MAX(job->minute_count, 1)));
	level_add(&job->levels[HOURS], hour);
}

static bool make_rollups(RollUp *job, const int *stop, GError **err)
{
	const Segment *segment = job->segment;
	Span span = job->span;

	if (job->chunks->len &&
	    !segment_read_all_names(job->db, segment, last_id(job->chunks), job->shared, err))
		return false;
	for (Span minute = span; minute.start_ns < span.end_ns; minute.start_ns = minute.end_ns) {
		int64_t left_ns = MINUTE - (minute.start_ns + segment->clock_ns) % MINUTE;
		minute.end_ns = ++job->minute_count < MAX_MINUTES ?
					MIN(minute.start_ns + left_ns, span.end_ns) :
					span.end_ns;
		if (g_atomic_int_get(stop))
			return fail(err, ERROR_UNAVAILABLE, "the daemon is stopping");
		if (!roll_minute(job, minute, err))
			return false;
	}
	if (job->is_last && job->minute_count && job->chunks->len)
		roll_hour(job);
	return true;
}

static bool save_level(Db *db, Level *level, const Segment *origin, GError **err)
{
	Segment *segment = &level->packer.segment;

	segment_copy_dates(segment, origin);
	return !level->chunks->len ||
	       segment_insert(db, segment, (PackedChunk *)level->chunks->data, level->chunks->len,
			      err);
}

// The clock may have been stepped meanwhile, or the segment dropped. If the earlier instalments
// were, the next try starts from the beginning.
static bool save(Store *store, RollUp *job, GError **err)
{
	Db *db = job->db;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GArray) now = segments_find(db, "id = ?", VALUES(job->segment->id), err);
	Segment minutes;
	if (!now || !find_minutes(db, job->segment, &minutes, err))
		return false;
	if (minutes.id != job->levels[MINUTES].packer.segment.id)
		return fail(err, ERROR_UNAVAILABLE, "the rollup was dropped meanwhile");

	const Segment *origin = now->len ? (const Segment *)now->data : job->segment;
	g_autoptr(GMutexLocker) db_locker = g_mutex_locker_new(&db->lock);
	return db_transaction(db,
			      db_run(db, "UPDATE segments SET rolled = ? WHERE id = ?",
				     VALUES(job->is_last, origin->id), NULL, err) &&
				      save_level(db, &job->levels[MINUTES], origin, err) &&
				      save_level(db, &job->levels[HOURS], origin, err),
			      err);
}

// Damaged instalments can be made again.
static bool drop_if_damaged(Store *store, Db *db, int64_t id, GError *error, GError **err)
{
	if (error_code(error) != ERROR_DAMAGED)
		return g_propagate_error(err, g_error_copy(error)), false;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_autoptr(GMutexLocker) db_locker = g_mutex_locker_new(&db->lock);
	return db_transaction(db, segment_delete(db, id, err), err);
}

bool segment_roll_up(Store *store, Db *db, const Segment *segment, bool is_last, const int *stop,
		     GError **err)
{
	g_auto(RollUp) job = { db,	    segment,	is_last,      store->idle_rules,
			       query_new(), dict_new(), profile_new() };
	g_autoptr(GError) error = NULL;
	Segment minutes;

	if (!find_minutes(db, segment, &minutes, err) ||
	    !(job.chunks = segment_list(db, segment, ALWAYS, err)))
		return false;
	job.span = (Span){ minutes.window.end_ns,
			   is_last ? segment->window.end_ns : last_minute_ns(segment) };
	job.minutes->window = (Span){ 0, FOREVER_NS };
	level_init(&job.levels[MINUTES], minutes, segment);
	level_init(&job.levels[HOURS], (Segment){ .resolution_ns = HOUR, .origin = segment->id },
		   segment);
	if (minutes.id && !resume(&job, &error))
		return drop_if_damaged(store, db, minutes.id, error, err);
	return make_rollups(&job, stop, err) && save(store, &job, err);
}
