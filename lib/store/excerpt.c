#include "store/excerpt.h"

#include "store/core/state.h"

#include <string.h>

#define CHUNK_ROWS 200000

static GArray *slice(const GArray *rows, size_t first, size_t count)
{
	size_t size = g_array_get_element_size((GArray *)rows);
	GArray *part = g_array_new(FALSE, TRUE, size);

	return first < rows->len ? g_array_append_vals(part, rows->data + first * size,
						       MIN(count, rows->len - first)) :
				   part;
}

// A chunk's contents may reach outside its window, so the rows can go in chunks that cover nothing.
static void add_rows(Packer *packer, GArray *chunks, const Profile *profile)
{
	for (size_t first = 0; first < MAX(profile_rows(profile), 1); first += CHUNK_ROWS) {
		g_autoptr(GArray) samples = slice(profile->samples, first, CHUNK_ROWS);
		g_autoptr(GArray) accounts = slice(profile->accounts, first, CHUNK_ROWS);
		g_autoptr(GArray) exits = slice(profile->exits, first, CHUNK_ROWS);
		g_autoptr(GArray) calls = slice(profile->calls, first, CHUNK_ROWS);
		g_autoptr(GArray) counted = slice(profile->counted, first, CHUNK_ROWS);
		g_autoptr(GArray) runs = slice(profile->runs, first, CHUNK_ROWS);
		g_autoptr(GPtrArray) notes = g_ptr_array_new();
		Profile chunk = { profile->dict,
				  { profile->window.start_ns, profile->window.start_ns },
				  0,
				  samples,
				  accounts,
				  exits,
				  calls,
				  counted,
				  runs,
				  .notes = notes,
				  .metrics = profile->metrics,
				  .cpus = profile->cpus };
		array_each(Sample, sample, samples)
			sample->flags &= ~SAMPLE_MARKS;
		PackedChunk packed = packer_pack(packer, &chunk);
		packed.reach = span_join(packed.reach, profile->window);
		g_array_append_val(chunks, packed);
	}
}

// An empty chunk for each stretch between gaps. The first has the losses and the notes.
static void add_coverage(Packer *packer, GArray *chunks, const Profile *profile)
{
	g_autoptr(Profile) chunk = profile_new();
	const Span *gaps = (const Span *)profile->gaps->data;

	chunk->period_ns = profile->period_ns;
	memcpy(chunk->lost, profile->lost, sizeof(chunk->lost));
	for (guint i = 0; i < profile->notes->len; i++)
		if (!g_str_has_prefix(profile->notes->pdata[i], ROLLUP_NOTE))
			profile_note(chunk, "%s", (char *)profile->notes->pdata[i]);
	for (guint i = 0; i <= profile->gaps->len; i++) {
		chunk->window = (Span){ i ? gaps[i - 1].end_ns : profile->window.start_ns,
					i < profile->gaps->len ? gaps[i].start_ns :
								 profile->window.end_ns };
		if (!span_length(chunk->window))
			continue;
		g_array_append_vals(chunks, (PackedChunk[]){ packer_pack(packer, chunk) }, 1);
		memset(chunk->lost, 0, sizeof(chunk->lost));
	}
}

GBytes *excerpt_write(const Profile *profile)
{
	g_autoptr(Db) db = db_open_memory();
	g_autoptr(GArray) chunks = array_new(PackedChunk);
	g_auto(Packer) packer = {};
	sqlite3_int64 size = 0;

	g_array_set_clear_func(chunks, packed_clear);
	packer_init(&packer, (Segment){ .resolution_ns = profile->resolution_ns,
					.stream = store_new_stream(),
					.written_ns = profile->window.end_ns });
	add_rows(&packer, chunks, profile);
	add_coverage(&packer, chunks, profile);
	void *bytes = segment_insert(db, &packer.segment, (PackedChunk *)chunks->data, chunks->len,
				     NULL) ?
			      sqlite3_serialize(db->sql, "main", &size, 0) :
			      NULL;
	if (!bytes)
		g_error("SQLite is out of memory");
	return g_bytes_new_with_free_func(bytes, size, sqlite3_free, bytes);
}

Store *excerpt_open(GBytes *bytes, const char *name, GError **err)
{
	Db *db = db_open_bytes(bytes, name, err);
	return db ? store_new(db) : NULL;
}
