// Reads the chunks that a window touches.
#include "store/chunk/chunk_filter.h"
#include "store/detail_plan.h"
#include "store/history/internal.h"

#include "base/text.h"

// About 250 MB for a daemon, which must not harm its host, and 8 GB for whoever opens a file.
#define MAX_HISTORY_ROWS 3000000
#define MAX_RECORDING_ROWS 100000000
#define MAX_READ_ROWS 200000000
#define PIECE_ROWS 200000

typedef struct {
	Store *store;
	const Query *query;
	ProcessTree *processes;
	Profile *answer;
	GArray *covered;    // Span
	StoreVisitor visit; // NULL to gather one answer
	void *context;
	bool has_visited;
	GArray *unread; // Span, in Unix time
} Loader;

static Profile *answer_new(Span window, const Query *query)
{
	Profile *answer = profile_new();

	answer->window = window;
	answer->own_only = query->viewer != EVERYONE;
	return answer;
}

static bool too_many(size_t limit, GError **err)
{
	return fail(
		err, ERROR_USAGE,
		"the window holds more than %s samples; shorten it with since and until, select a process, or ask for less detail",
		text_count(limit).s);
}

static size_t row_limit(const Loader *loader)
{
	return loader->store->history ? MAX_HISTORY_ROWS : MAX_RECORDING_ROWS;
}

// One bad chunk should not hide the others. Takes error.
static bool skip_damage(Loader *loader, Span unread, GError *error, GError **err)
{
	if (error_code(error) != ERROR_DAMAGED)
		return g_propagate_error(err, error), false;
	g_array_append_vals(loader->unread, (Span[]){ span_clip(unread, loader->answer->window) },
			    1);
	g_error_free(error);
	return true;
}

static bool pass_on(Loader *loader, GError **err)
{
	g_autoptr(Profile) piece = loader->answer;

	loader->answer = answer_new(piece->window, loader->query);
	loader->has_visited = true;
	idle_mark(loader->store->idle_rules, piece);
	return loader->visit(loader->context, piece, err);
}

static bool read_chunk(Loader *loader, const ChosenSegment *choice, const PackedChunk *packed,
		       const Dict *shared, ChunkFilter *filter, GError **err)
{
	GError *error = NULL;
	ChunkPart part = loader->query->without_runs ? CHUNK_WITHOUT_RUNS : CHUNK_WHOLE;
	g_autoptr(Profile) chunk = segment_read_chunk(choice->db, &choice->segment, packed, shared,
						      part, &error);

	if (!chunk)
		return skip_damage(loader, span_shift(packed->window, choice->segment.clock_ns),
				   error, err);
	chunk_filter_start_at(filter, packed_rest_ns(packed, choice->rolled_ns));
	chunk_filter_add(filter, chunk);
	spans_add(loader->covered, span_shift(packed->window, choice->segment.clock_ns));
	return profile_rows(loader->answer) <= row_limit(loader) ||
	       too_many(row_limit(loader), err);
}

static bool read_chunks(Loader *loader, const ChosenSegment *choice, const GArray *chunks,
			const Dict *shared, GError **err)
{
	g_autoptr(ChunkFilter) filter = NULL;

	array_each(const PackedChunk, packed, chunks) {
		if (loader->visit && profile_rows(loader->answer) > PIECE_ROWS) {
			g_clear_pointer(&filter, chunk_filter_free);
			if (!pass_on(loader, err))
				return false;
		}
		if (loader->query->is_wanted &&
		    !loader->query->is_wanted(loader->query->asker, err))
			return false;
		filter = filter ?:
				  chunk_filter_new(shared, choice->segment.clock_ns, loader->query,
						   loader->processes, loader->answer, err);
		if (!filter || !read_chunk(loader, choice, packed, shared, filter, err))
			return false;
	}
	return true;
}

// A rollup may have had another instalment since the plan was made.
static bool is_chosen(const ChosenSegment *choice, const PackedChunk *chunk)
{
	return choice->segment.origin ?
		       chunk->window.end_ns <= choice->segment.window.end_ns :
		       chunk->reach.end_ns > packed_rest_ns(chunk, choice->rolled_ns);
}

static GArray *list_chosen(const ChosenSegment *choice, Span window, GError **err)
{
	const Segment *segment = &choice->segment;
	g_autoptr(GArray) all = segment_list(choice->db, segment,
					     span_shift(window, -segment->clock_ns), err);
	if (!all)
		return NULL;

	GArray *chosen = array_new(PackedChunk);
	array_each(const PackedChunk, chunk, all)
		if (is_chosen(choice, chunk))
			g_array_append_val(chosen, *chunk);
	return chosen;
}

static bool read_segment(Loader *loader, const ChosenSegment *choice, bool processes_only,
			 GError **err)
{
	const Segment *segment = &choice->segment;
	GError *error = NULL;
	g_autoptr(GArray) chunks = list_chosen(choice, loader->answer->window, &error);
	g_autoptr(Dict) shared = dict_new();

	if (chunks && !chunks->len)
		return true;
	if (!chunks ||
	    !segment_read_all_names(choice->db, segment,
				    g_array_index(chunks, PackedChunk, chunks->len - 1).id, shared,
				    &error))
		return skip_damage(loader, span_shift(segment->window, segment->clock_ns), error,
				   err);
	if (dict_has_lost_entries(shared) && !choice->db->damage.note)
		profile_note(loader->answer, LOST_NAMES_NOTE);
	if (processes_only)
		process_tree_learn(loader->processes, shared, loader->query->pid);
	return processes_only || read_chunks(loader, choice, chunks, shared, err);
}

static void note_rollups(const GArray *plan, Profile *answer)
{
	bool has_finer = false;

	array_each(const ChosenSegment, choice, plan) {
		const Segment *segment = &choice->segment;
		int64_t length_ns = span_length(
			span_clip(span_shift(segment->window, segment->clock_ns), answer->window));
		if (!segment->resolution_ns || !length_ns)
			continue;
		answer->resolution_ns = MAX(answer->resolution_ns, segment->resolution_ns);
		has_finer |= choice->has_finer;
	}
	if (answer->resolution_ns)
		profile_note(
			answer,
			ROLLUP_NOTE
			" by the %s, which keep totals, the main stacks, and the longest waits and runs. %s",
			answer->resolution_ns < HOUR ? "minute" : "hour",
			has_finer ?
				"A shorter window or --detail full shows more." :
				"More detail has expired; see --history-hours and --history-mb.");
}

static char *describe_unread(GArray *unread)
{
	g_autoptr(GArray) joined = array_new(Span);

	spans_sort(unread);
	array_each(const Span, span, unread)
		spans_add(joined, *span);
	if (!joined->len)
		return g_strdup(
			"Samples of this window were in a damaged part of the file, and are missing.");
	return g_strdup_printf(
		"%s from %s on could not be read because the file is damaged, and shows as a gap.",
		text_duration(spans_length(joined)).s,
		text_instant(g_array_index(joined, Span, 0).start_ns).s);
}

static void note_trouble(Loader *loader)
{
	Store *store = loader->store;
	Profile *answer = loader->answer;
	g_autofree char *unread = loader->unread->len ? describe_unread(loader->unread) : NULL;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	const DamageReport *report = store->dbs[FILE_DB] ? &store->dbs[FILE_DB]->damage : NULL;

	if (unread)
		profile_note(answer, "%s", unread);
	if (report && report->note && answer->window.start_ns < report->until_ns)
		profile_note(answer, "%s", report->note);
	else if (unread && !store->damage)
		store->damage = g_strconcat("A query met damage. ", unread, NULL);
	if (store->history && store->history->trouble)
		profile_note(answer, "New history is kept in memory only: %s.",
			     store->history->trouble);
}

static bool load(Loader *loader, GError **err)
{
	const Query *query = loader->query;
	double rows;
	g_autoptr(GArray) plan = plan_window(loader->store, loader->answer->window, query->detail,
					     &rows, err);
	bool takes_all = !loader->visit && !query->pid && query->viewer == EVERYONE &&
			 selector_is_empty(query->selector);
	size_t limit = takes_all ? row_limit(loader) : MAX_READ_ROWS;

	if (!plan || (rows > (double)limit && !too_many(limit, err)))
		return false;
	for (int processes_only = query->children; processes_only >= 0; processes_only--)
		array_each(const ChosenSegment, choice, plan)
			if (!read_segment(loader, choice, processes_only, err))
				return false;
	spans_find_gaps(loader->covered, loader->answer->window, loader->answer->gaps);
	note_rollups(plan, loader->answer);
	note_trouble(loader);
	idle_mark(loader->store->idle_rules, loader->answer);
	return true;
}

static Profile *load_once(Loader *loader, Span window, GError **err)
{
	g_autoptr(ProcessTree) processes = loader->processes = process_tree_new();
	g_autoptr(GArray) covered = loader->covered = array_new(Span);
	g_autoptr(GArray) unread = loader->unread = array_new(Span);

	loader->answer = answer_new(window, loader->query);
	if (!load(loader, err))
		g_clear_pointer(&loader->answer, profile_free);
	return loader->answer;
}

// Where SQLite stops at damage, a copy that is repaired has more.
static Profile *load_last(Store *store, Span window, const Query *query, StoreVisitor visit,
			  void *context, GError **err)
{
	Loader loader = { store, query, .visit = visit, .context = context };
	g_autoptr(Db) db = store_file(store);
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) answer = load_once(&loader, window, &error);

	bool is_damaged = db && g_atomic_int_get(&db->fault) == FILE_DAMAGED;
	if (is_damaged && !loader.has_visited && store_repair(store, db))
		return load_once(&loader, window, err);
	if (is_damaged && answer && !store->history && !profile_rows(answer) && !loader.has_visited)
		return fail_null(
			err, ERROR_DAMAGED,
			"%s is damaged, and nothing of that time can be read; restore it from a copy",
			db->path);
	if (error)
		g_propagate_error(err, g_steal_pointer(&error));
	return g_steal_pointer(&answer);
}

Profile *store_load(Store *store, Span window, const Query *query, GError **err)
{
	return load_last(store, window, query, NULL, NULL, err);
}

bool store_each(Store *store, Span window, const Query *query, StoreVisitor visit, void *context,
		GError **err)
{
	g_autoptr(Profile) last = load_last(store, window, query, visit, context, err);
	return last && visit(context, last, err);
}
