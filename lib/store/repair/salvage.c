#include "store/repair/salvage.h"

#include "base/text.h"
#include "store/repair/found_segments.h"

// The segments with one origin, by resolution. Any can be NULL.
typedef struct {
	FoundSegment *detail, *minutes, *hour;
} Forms;

typedef struct {
	size_t chunks; // that could be read
	int64_t detail_ns, rollups_ns, guessed_ns;
	Span lost; // around both kinds, in Unix time
	int64_t end_ns;
	bool lacks_names, has_rollups; // the second, for some of the lost detail
} Losses;

bool salvage_recognizes(const char *path)
{
	g_autoptr(Pages) pages = pages_open(path, found_segments_wants_row);
	return pages && pages_have_rows(pages);
}

static GHashTable *group_forms(const FoundSegments *all)
{
	GHashTable *by_origin = idmap_new(g_free);

	for (guint i = 0; i < all->segments->len; i++) {
		FoundSegment *found = all->segments->pdata[i];
		int64_t resolution_ns = found->segment.resolution_ns;
		Forms *forms = g_hash_table_lookup(by_origin, ID(segment_origin(&found->segment)));
		if (!forms)
			g_hash_table_insert(by_origin, ID(segment_origin(&found->segment)),
					    forms = g_new0(Forms, 1));
		*(!resolution_ns       ? &forms->detail :
		  resolution_ns < HOUR ? &forms->minutes :
					 &forms->hour) = found;
	}
	return by_origin;
}

// A segment without its row may have ended later than its chunks tell.
static void extend_to(FoundSegment *found, const FoundSegment *other)
{
	if (!found || !other || found->knowledge == KNOWN_BY_ROW)
		return;
	Span missing = { found->segment.window.end_ns, other->segment.window.end_ns };
	if (!span_length(missing))
		return;
	g_array_append_vals(found->chunks, &(FoundChunk){ { 0, missing, missing } }, 1);
	found->segment.window.end_ns = missing.end_ns;
	found->segment.reach = span_join(found->segment.reach, missing);
}

static bool is_whole(const FoundSegment *found)
{
	if (!found)
		return false;
	array_each(const FoundChunk, chunk, found->chunks)
		if (!chunk->has_dictionary || !chunk->has_data)
			return false;
	return true;
}

static bool is_empty(const FoundSegment *found)
{
	array_each(const FoundChunk, chunk, found->chunks)
		if (chunk->has_data)
			return false;
	return true;
}

static void count_losses(const FoundSegment *found, Losses *losses)
{
	const Segment *segment = &found->segment;
	bool has_data = !is_empty(found);

	array_each(const FoundChunk, chunk, found->chunks) {
		Span window = span_shift(chunk->packed.window, segment->clock_ns);
		losses->chunks += chunk->has_data;
		losses->lacks_names |= !chunk->has_dictionary && has_data;
		if (chunk->has_data)
			continue;
		*(segment->resolution_ns ? &losses->rollups_ns : &losses->detail_ns) +=
			MIN(span_length(window), 24 * HOUR);
		losses->lost = losses->lost.end_ns ? span_join(losses->lost, window) : window;
	}
}

// Rollups of whole detail are made again. A form of which nothing is left would hide a coarser one.
static void choose_forms(Forms *forms, Losses *losses)
{
	extend_to(forms->detail, forms->hour ?: forms->minutes);
	extend_to(forms->minutes, forms->hour);
	if (is_whole(forms->detail) && !(is_whole(forms->minutes) && is_whole(forms->hour)))
		forms->minutes = forms->hour = NULL;
	if (is_whole(forms->minutes) && !is_whole(forms->hour))
		forms->hour = NULL;
	losses->has_rollups |= forms->detail && !is_whole(forms->detail) &&
			       !is_empty(forms->detail) && is_whole(forms->minutes);
	if (forms->detail)
		forms->detail->segment.rolled = !!forms->hour;

	FoundSegment **finest_first[] = { &forms->detail, &forms->minutes, &forms->hour };
	const FoundSegment *coarsest = forms->hour ?: forms->minutes ?: forms->detail;
	for (size_t i = 0; i < G_N_ELEMENTS(finest_first); i++) {
		const FoundSegment *found = *finest_first[i];
		if (found)
			count_losses(found, losses);
		if (found && found != coarsest && is_empty(found))
			*finest_first[i] = NULL;
	}
	const Segment *segment = &coarsest->segment;
	if (coarsest->knowledge == KNOWN_BY_GUESS)
		losses->guessed_ns += MIN(span_length(segment->window), 24 * HOUR);
}

static bool copy_segment(const FoundSegments *all, FoundSegment *found, Db *target, GError **err)
{
	if (!segment_is_sane(&found->segment))
		return true;
	if (!segment_insert(target, &found->segment, NULL, 0, err))
		return false;
	array_each(const FoundChunk, chunk, found->chunks) {
		g_auto(PackedChunk) packed = found_segments_read(all, chunk);
		if (!segment_insert_chunk(target, found->segment.id, &packed, err))
			return false;
	}
	return true;
}

static bool copy_all(const FoundSegments *all, Db *target, Losses *losses, GError **err)
{
	g_autoptr(GHashTable) by_origin = group_forms(all);
	GHashTableIter iter;
	void *value;

	for (g_hash_table_iter_init(&iter, by_origin); g_hash_table_iter_next(&iter, NULL, &value);)
		choose_forms(value, losses);
	for (guint i = 0; i < all->segments->len; i++) {
		FoundSegment *found = all->segments->pdata[i];
		const Segment *segment = &found->segment;
		const Forms *forms = g_hash_table_lookup(by_origin, ID(segment_origin(segment)));
		losses->end_ns = MAX(losses->end_ns, segment->window.end_ns + segment->clock_ns);
		if ((found == forms->detail || found == forms->minutes || found == forms->hour) &&
		    !copy_segment(all, found, target, err))
			return false;
	}
	return true;
}

static char *describe(const char *path, const Losses *losses)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s was found damaged, and %s.", path,
			losses->chunks ? "all that could still be read is used" :
					 "nothing in it could be read");
	if (losses->detail_ns)
		g_string_append_printf(text, " %s of detail", text_duration(losses->detail_ns).s);
	if (losses->rollups_ns)
		g_string_append_printf(text, "%s %s of rollups", losses->detail_ns ? " and" : "",
				       text_duration(losses->rollups_ns).s);
	if (losses->detail_ns || losses->rollups_ns)
		g_string_append_printf(text, " could not be read, between %s and %s.",
				       text_instant(losses->lost.start_ns).s,
				       text_instant(losses->lost.end_ns).s);
	if (losses->has_rollups && losses->detail_ns)
		g_string_append(text, " Rollups of that time may be whole: try --detail minute.");
	if (losses->lacks_names)
		g_string_append(text, " Names that were lost show as " MARKER_DAMAGED ".");
	if (losses->guessed_ns)
		g_string_append_printf(text, " The dates of %s were lost, and are estimated.",
				       text_duration(losses->guessed_ns).s);
	if (losses->chunks)
		g_string_append_printf(text, " %s gap, or an early end, may also be due to it.",
				       losses->lost.end_ns ? "Any other" : "A");
	return g_string_free(text, FALSE);
}

static bool fill(const char *path, Db *target, Losses *losses, GError **err)
{
	Pages *pages = pages_open(path, found_segments_wants_row);

	if (pages) {
		g_auto(FoundSegments) all = found_segments_find(pages);
		losses->end_ns = pages_modified_ns(pages);
		if (!copy_all(&all, target, losses, err))
			return false;
	}
	g_autofree char *note = describe(path, losses);
	return db_write_damage(target, note, losses->end_ns, err);
}

bool salvage(const char *path, Db *target, size_t *chunks, GError **err)
{
	Losses losses = {};
	bool good = db_transaction(target, fill(path, target, &losses, err), err);

	*chunks = losses.chunks;
	return good;
}

Db *salvage_for_reading(const char *path, GError **err)
{
	g_autoptr(Db) copy = db_create(NULL, err);
	size_t chunks;

	if (!copy || !salvage(path, copy, &chunks, err) || !chunks)
		return NULL;
	g_free(copy->path);
	copy->path = g_strdup(path);
	copy->damage.until_ns = INT64_MAX;
	return g_steal_pointer(&copy);
}

Db *salvage_open(const char *path, GError **err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) copy_error = NULL;
	FileFault fault;
	Db *db = db_open(path, STORE_READ, &fault, &error);

	if (!db && fault == FILE_DAMAGED)
		db = salvage_for_reading(path, &copy_error);
	if (copy_error)
		return fail_null(err, ERROR_FAILED,
				 "%s is damaged, and reading it needs a copy: %s", path,
				 copy_error->message);
	if (!db)
		g_propagate_error(err, g_steal_pointer(&error));
	return db;
}
