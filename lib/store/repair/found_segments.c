#include "store/repair/found_segments.h"

#include "store/chunk/message.h"

#define CHUNK_NUMBERS 5
// For a segment whose count of rows is lost; it only steers the choice of rollups.
#define BYTES_A_ROW 8
// Rollups are made soon after their segment, so a search for that need not go further back.
#define MAX_SEARCH 1000

static Segment segment_of(const PageRow *row)
{
	Segment segment = { row->id };

	G_STATIC_ASSERT(sizeof(segment) == sizeof(row->id) + sizeof(row->numbers));
	memcpy((char *)&segment + sizeof(row->id), row->numbers, sizeof(row->numbers));
	return segment;
}

static PackedChunk packed_of(const PageRow *row)
{
	const int64_t *numbers = row->numbers;
	return (PackedChunk){ row->id, { numbers[1], numbers[2] }, { numbers[3], numbers[4] } };
}

static bool is_id(int64_t id)
{
	return id > 0 && id < INT64_MAX / 2;
}

bool found_segments_wants_row(const PageRow *row)
{
	Segment segment = segment_of(row);
	PackedChunk chunk = packed_of(row);

	if (row->number_count == MAX_ROW_NUMBERS)
		return !row->blob_count && is_id(row->id) && segment_is_sane(&segment);
	return row->number_count == CHUNK_NUMBERS && row->blob_count == MAX_ROW_BLOBS &&
	       is_id(row->id) && is_id(row->numbers[0]) && times_are_sane(chunk.window, 0) &&
	       times_are_sane(chunk.reach, 0);
}

static GBytes *part_of(GBytes *both, size_t start, size_t size, bool is_wanted)
{
	return both && is_wanted ? g_bytes_new_from_bytes(both, start, size) :
				   g_bytes_new_static("", 0);
}

PackedChunk found_segments_read(const FoundSegments *all, const FoundChunk *chunk)
{
	const PageRow *row = chunk->row ?: &(PageRow){};
	g_autoptr(GBytes) both = chunk->row ? pages_read_blobs(all->pages, row) : NULL;
	PackedChunk packed = chunk->packed;

	packed.dictionary = part_of(both, 0, row->blob_bytes[0], chunk->has_dictionary);
	packed.data = part_of(both, row->blob_bytes[0], row->blob_bytes[1], chunk->has_data);
	return packed;
}

static void found_free(void *found)
{
	g_array_unref(((FoundSegment *)found)->chunks);
	g_free(found);
}

static FoundSegment *find_or_add(FoundSegments *all, GHashTable *by_id, int64_t id)
{
	FoundSegment *found = g_hash_table_lookup(by_id, ID(id));

	if (!found) {
		found = g_memdup2(&(FoundSegment){ { id }, .chunks = array_new(FoundChunk) },
				  sizeof(FoundSegment));
		g_hash_table_insert(by_id, ID(id), found);
		g_ptr_array_add(all->segments, found);
	}
	return found;
}

// Of two versions of a row, the later one has more bytes.
static void add_segment(FoundSegment *found, Segment segment)
{
	if (found->knowledge != KNOWN_BY_ROW || segment.bytes > found->segment.bytes)
		*found = (FoundSegment){ segment, KNOWN_BY_ROW, found->chunks };
}

static void learn_from(FoundSegment *found, const PackedChunk *chunk)
{
	SegmentInfo info;

	if (!chunk_read_segment_info(chunk->dictionary, &info))
		return;
	Segment segment = segment_from_info(&info, found->segment.id, chunk);
	if (segment_is_sane(&segment))
		*found = (FoundSegment){ segment, KNOWN_BY_CHUNKS, found->chunks };
}

static void add_chunk(const FoundSegments *all, FoundSegment *found, const PageRow *row)
{
	GArray *chunks = found->chunks;
	FoundChunk *last = chunks->len ? &g_array_index(chunks, FoundChunk, chunks->len - 1) : NULL;
	if (last && last->packed.id == row->id &&
	    (row->earlier_at || (last->has_dictionary && last->has_data)))
		return;

	FoundChunk chunk = { packed_of(row), row, true, true };
	g_auto(PackedChunk) packed = found_segments_read(all, &chunk);
	chunk.has_dictionary = message_is_whole(packed.dictionary);
	chunk.has_data = message_is_whole(packed.data);
	if (found->knowledge != KNOWN_BY_ROW && chunk.has_dictionary)
		learn_from(found, &packed);
	if (!last || last->packed.id != row->id)
		g_array_append_val(chunks, chunk);
	else if (chunk.has_dictionary + chunk.has_data > last->has_dictionary + last->has_data)
		*last = chunk;
}

// The chunks of a segment follow each other without a pause, except in a file that was cut out of
// a history. There their ids do.
static void add_missing(FoundSegment *found)
{
	g_autoptr(GArray) present = g_steal_pointer(&found->chunks);
	Segment *segment = &found->segment;

	if (!found->knowledge)
		segment->window = segment->reach =
			g_array_index(present, FoundChunk, 0).packed.window;
	PackedChunk last = { .id = -1, .window.end_ns = segment->window.start_ns };
	found->chunks = array_new(FoundChunk);
	for (guint i = 0; i <= present->len; i++) {
		FoundChunk next = i < present->len ? g_array_index(present, FoundChunk, i) :
						     (FoundChunk){ .packed.window.start_ns =
									   segment->window.end_ns };
		Span missing = { last.window.end_ns, next.packed.window.start_ns };
		if (span_length(missing) && (next.packed.id != last.id + 1 || !next.row))
			g_array_append_vals(found->chunks, &(FoundChunk){ { 0, missing, missing } },
					    1);
		if (!next.row)
			break;
		g_array_append_val(found->chunks, next);
		last = next.packed;
		segment->window = span_join(segment->window, last.window);
		segment->reach = span_join(span_join(segment->reach, last.reach), segment->window);
		if (found->knowledge != KNOWN_BY_ROW)
			segment->bytes += next.row->blob_bytes[0] + next.row->blob_bytes[1];
	}
}

static bool has_rolled_samples(const FoundSegments *all, const FoundSegment *found)
{
	g_auto(PackedChunk) packed = found_segments_read(all,
							 (const FoundChunk *)found->chunks->data);
	g_autoptr(GPtrArray) parts = g_ptr_array_new();
	g_autoptr(Dict) shared = dict_new();

	g_ptr_array_add(parts, packed.dictionary);
	chunk_join_dictionaries(parts, shared);
	g_autoptr(Profile) chunk = chunk_decode(packed.data, shared, CHUNK_WHOLE, NULL);
	return chunk && chunk->samples->len &&
	       g_array_index(chunk->samples, Sample, 0).flags & SAMPLE_ROLLED;
}

// The nearest earlier segment that covers the same time.
static const FoundSegment *earlier_form(const FoundSegments *all, guint index)
{
	Span window = ((FoundSegment *)all->segments->pdata[index])->segment.window;

	for (guint i = index; i-- > 0 && index - i < MAX_SEARCH;) {
		const FoundSegment *other = all->segments->pdata[i];
		if (other->segment.window.start_ns == window.start_ns ||
		    other->segment.window.end_ns == window.end_ns)
			return other;
	}
	return NULL;
}

static void guess_form(const FoundSegments *all, guint index)
{
	FoundSegment *found = all->segments->pdata[index];
	const FoundSegment *earlier = earlier_form(all, index);
	Segment *segment = &found->segment;

	segment->rows = segment->bytes / BYTES_A_ROW;
	if (!earlier && !has_rolled_samples(all, found))
		return;
	bool is_hour = (earlier && earlier->segment.resolution_ns) ||
		       (found->chunks->len == 1 && span_length(segment->window) > MINUTE);
	segment->resolution_ns = is_hour ? HOUR : MINUTE;
	segment->origin = earlier ? segment_origin(&earlier->segment) : segment->id;
}

// It is taken to be of the same boot as the next one, or else to end at end_ns.
static void estimate_dates(Segment *segment, const Segment *later, int64_t end_ns,
			   int64_t written_ns)
{
	bool is_same_boot = later && later->window.start_ns >= segment->window.end_ns;

	segment->clock_ns = is_same_boot ? later->clock_ns : end_ns - segment->window.end_ns;
	segment->written_ns = later ? later->written_ns : written_ns ?: end_ns;
}

// From another form of it, or else from where the next one starts or the file was last written.
static void guess_dates(const FoundSegments *all)
{
	g_autoptr(GHashTable) dated = idmap_new(NULL);
	FoundSegment **found = (FoundSegment **)all->segments->pdata;
	int64_t end_ns = pages_modified_ns(all->pages), written_ns = 0;
	const Segment *later = NULL;

	for (guint i = 0; i < all->segments->len; i++) {
		written_ns = MAX(written_ns, found[i]->segment.written_ns);
		if (found[i]->knowledge)
			g_hash_table_insert(dated, ID(segment_origin(&found[i]->segment)),
					    found[i]);
	}
	for (guint i = all->segments->len; i-- > 0;) {
		Segment *segment = &found[i]->segment;
		const FoundSegment *form = g_hash_table_lookup(dated, ID(segment_origin(segment)));
		if (!found[i]->knowledge && form) {
			segment_copy_dates(segment, &form->segment);
			found[i]->knowledge = MIN(form->knowledge, KNOWN_BY_CHUNKS);
		} else if (!found[i]->knowledge) {
			estimate_dates(segment, later, end_ns, written_ns);
			found[i]->knowledge = KNOWN_BY_GUESS;
			g_hash_table_insert(dated, ID(segment_origin(segment)), found[i]);
		}
		if (segment->window.start_ns + segment->clock_ns < end_ns) {
			end_ns = segment->window.start_ns + segment->clock_ns;
			later = segment;
		}
	}
}

// Segments before chunks, each kind by id, and the latest version first.
static int by_kind_and_id(const void *first, const void *second)
{
	const PageRow *a = first, *b = second;
	return COMPARE(a->blob_count, b->blob_count) ?:
		       COMPARE(a->id, b->id)	     ?:
		       COMPARE(b->earlier_at ?: INT64_MAX, a->earlier_at ?: INT64_MAX);
}

static int by_id(const void *a, const void *b)
{
	return COMPARE((*(FoundSegment *const *)a)->segment.id,
		       (*(FoundSegment *const *)b)->segment.id);
}

FoundSegments found_segments_find(Pages *pages)
{
	FoundSegments all = { pages, pages_find_rows(pages),
			      g_ptr_array_new_with_free_func(found_free) };
	g_autoptr(GHashTable) found = idmap_new(NULL);

	g_array_sort(all.rows, by_kind_and_id);
	array_each(const PageRow, row, all.rows) {
		if (row->earlier_at &&
		    !(row->blob_count && g_hash_table_contains(found, ID(row->numbers[0]))))
			continue;
		if (row->blob_count)
			add_chunk(&all, find_or_add(&all, found, row->numbers[0]), row);
		else
			add_segment(find_or_add(&all, found, row->id), segment_of(row));
	}
	g_ptr_array_sort(all.segments, by_id);
	for (guint i = 0; i < all.segments->len; i++) {
		FoundSegment *segment = all.segments->pdata[i];
		add_missing(segment);
		if (!segment->knowledge)
			guess_form(&all, i);
	}
	guess_dates(&all);
	return all;
}

void found_segments_clear(FoundSegments *all)
{
	pages_close(all->pages);
	g_array_unref(all->rows);
	g_ptr_array_unref(all->segments);
}
