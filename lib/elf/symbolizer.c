#include "elf/symbolizer.h"

#include "base/clock.h"
#include "base/stalls.h"
#include "base/text.h"
#include "elf/object_reader.h"
#include "elf/object_worker.h"
#include "elf/place_rows.h"

#include <inttypes.h>
#include <string.h>

#define MAX_CACHE_BYTES (16u << 20)
#define OFFSETS_PER_CALL 256
// Debug files can be installed at any time, so look again; less often as time goes on.
#define FIRST_LOOK_NS SECOND
#define LAST_LOOK_NS MINUTE

// What is known about one binary. Frames are kept as short stacks in the cache's dictionary.
typedef struct {
	GHashTable *stacks; // ID(offset) to ID(stack)
	GHashTable *merged; // ID(an offset in merged code) to a table from ID(caller) to ID(stack)
	uint64_t edition;   // 0 if the next to ask gets a new one
	char *build_id;
	char *refusal;		 // why a debug file was not used
	char *shortfall;	 // why the frames have less detail than they could
	char *debug_file;	 // the path of the one that was used
	char **candidates;	 // where a debug file may yet turn up
	char **split_candidates; // likewise for the last split file that was missed
	int64_t next_look_ns, look_interval_ns;
} BinaryNames;

struct Symbolizer {
	ObjectReader *reader;
	OpenDebug *open_debug;
	void *context;
	Dict *cache;
	GHashTable *known; // ID(binary id)
	GArray *frames;
	uint64_t editions;
};

static void binary_names_free(void *item)
{
	BinaryNames *known = item;

	g_hash_table_unref(known->stacks);
	g_hash_table_unref(known->merged);
	g_free(known->build_id);
	g_free(known->refusal);
	g_free(known->shortfall);
	g_free(known->debug_file);
	g_strfreev(known->split_candidates);
	g_strfreev(known->candidates);
	g_free(known);
}

static BinaryNames *known_of(Symbolizer *symbolizer, const Binary *binary)
{
	BinaryNames *known = g_hash_table_lookup(symbolizer->known, ID(binary->id));

	if (!known) {
		known = g_new0(BinaryNames, 1);
		known->stacks = idmap_new(NULL);
		known->merged = idmap_new((GDestroyNotify)g_hash_table_unref);
		known->look_interval_ns = FIRST_LOOK_NS;
		g_hash_table_insert(symbolizer->known, ID(binary->id), known);
	}
	return known;
}

static void forget_names(BinaryNames *known)
{
	g_hash_table_remove_all(known->stacks);
	g_hash_table_remove_all(known->merged);
	g_clear_pointer(&known->shortfall, g_free);
	g_clear_pointer(&known->split_candidates, g_strfreev);
	known->edition = 0;
}

// Returns the path of the file that the worker took, borrowed from known.
static const char *offer_candidates(Symbolizer *symbolizer, Binary *binary, BinaryNames *known)
{
	for (char **path = known->candidates; *path; path++) {
		auto_close_later fd = symbolizer->open_debug(symbolizer->context, binary, *path);
		if (fd < 0)
			continue;
		Call call = { OBJECT_ADD_DEBUG, g_variant_new_uint64(binary->id), fd, "s" };
		g_autoptr(GVariant) reply = object_reader_call(symbolizer->reader, binary, call);
		if (!reply)
			return NULL;
		g_clear_pointer(&known->refusal, g_free);
		if (!*g_variant_get_string(reply, NULL))
			return *path;
		known->refusal = g_strdup_printf("its debug file %s was not used: %s", *path,
						 g_variant_get_string(reply, NULL));
	}
	return NULL;
}

// holder is the file whose link is followed. Returns the path of what was found.
static char *add_wanted_file(Symbolizer *symbolizer, Binary *binary, BinaryNames *known,
			     const char *holder)
{
	Call call = { OBJECT_WANTED, g_variant_new_uint64(binary->id), -1, "(ss)" };
	g_autoptr(GVariant) reply = object_reader_call(symbolizer->reader, binary, call);
	if (!reply)
		return NULL;

	const char *build_id, *link;
	g_variant_get(reply, "(&s&s)", &build_id, &link);
	g_strfreev(known->candidates);
	known->candidates = debug_paths(holder, build_id, link);
	return g_strdup(offer_candidates(symbolizer, binary, known));
}

static void on_open(void *context, Binary *binary, const char *build_id)
{
	Symbolizer *symbolizer = context;
	BinaryNames *known = known_of(symbolizer, binary);
	bool had_all = known->debug_file && !(known->candidates && *known->candidates);

	known->edition = 0;
	g_free(known->build_id);
	known->build_id = g_strdup(is_build_id(build_id) ? build_id : "");
	known->next_look_ns = monotonic_ns() + known->look_interval_ns;

	g_autofree char *debug = add_wanted_file(symbolizer, binary, known, binary->path);
	if (!debug)
		return;
	if (!had_all)
		forget_names(known);
	g_free(known->debug_file);
	known->debug_file = g_strdup(debug);
	g_autofree char *supplement = add_wanted_file(symbolizer, binary, known, debug);
	if (supplement)
		g_clear_pointer(&known->candidates, g_strfreev);
}

Symbolizer *symbolizer_new_as(const char *role, Binaries *binaries, OpenDebug *open_debug,
			      void *context)
{
	Symbolizer *symbolizer = g_new0(Symbolizer, 1);

	symbolizer->reader = object_reader_new(binaries, role, on_open, symbolizer);
	symbolizer->open_debug = open_debug;
	symbolizer->context = context;
	symbolizer->cache = dict_new();
	symbolizer->known = idmap_new(binary_names_free);
	symbolizer->frames = array_new(uint32_t);
	return symbolizer;
}

Symbolizer *symbolizer_new(Binaries *binaries, OpenDebug *open_debug, void *context)
{
	return symbolizer_new_as("names", binaries, open_debug, context);
}

void symbolizer_free(Symbolizer *symbolizer)
{
	object_reader_free(symbolizer->reader);
	dict_unref(symbolizer->cache);
	g_hash_table_unref(symbolizer->known);
	g_array_unref(symbolizer->frames);
	g_free(symbolizer);
}

static bool any_exists(Symbolizer *symbolizer, Binary *binary, char **paths)
{
	for (; paths && *paths; paths++) {
		auto_close_later fd = symbolizer->open_debug(symbolizer->context, binary, *paths);
		if (fd >= 0)
			return true;
	}
	return false;
}

// Starts over with the binary if a debug file has turned up since it was read.
static void look_again(Symbolizer *symbolizer, Binary *binary, BinaryNames *known)
{
	if ((!known->candidates && !known->split_candidates) ||
	    monotonic_ns() < known->next_look_ns)
		return;
	known->look_interval_ns = MIN(2 * known->look_interval_ns, LAST_LOOK_NS);
	known->next_look_ns = monotonic_ns() + known->look_interval_ns;
	if (any_exists(symbolizer, binary, known->candidates) ||
	    any_exists(symbolizer, binary, known->split_candidates)) {
		object_reader_close(symbolizer->reader, binary->id);
		forget_names(known);
	}
}

// Returns why the worker took none of them, or NULL.
static char *offer_split(Symbolizer *symbolizer, Binary *binary, uint64_t offset, char **paths,
			 const char *name)
{
	g_autofree char *reason = g_strdup_printf(
		"its split debug file %s was not found, nor a .dwp beside it", name);

	for (; *paths; paths++) {
		auto_close_later fd = symbolizer->open_debug(symbolizer->context, binary, *paths);
		if (fd < 0)
			continue;
		Call call = { OBJECT_ADD_SPLIT, g_variant_new("(tt)", binary->id, offset), fd,
			      "s" };
		g_autoptr(GVariant) reply = object_reader_call(symbolizer->reader, binary, call);
		if (!reply || !*g_variant_get_string(reply, NULL))
			return NULL;
		g_free(reason);
		reason = g_strdup_printf("its debug file %s was not used: %s", *paths,
					 g_variant_get_string(reply, NULL));
	}
	return g_steal_pointer(&reason);
}

// The first reason stays, so that a binary's frames keep to one module.
static void note_shortfall(BinaryNames *known, const char *reason)
{
	if (!known->shortfall && *reason)
		known->shortfall = g_utf8_make_valid(reason, MIN(strlen(reason), PATH_MAX));
}

// Looks for one split file that those offsets need. False if there is none left to look for.
static bool add_split_file(Symbolizer *symbolizer, Binary *binary, BinaryNames *known,
			   GVariant *offsets)
{
	Call call = { OBJECT_MISSING, g_variant_new("(t@at)", binary->id, offsets), -1,
		      "(stayay)" };
	g_autoptr(GVariant) reply = object_reader_call(symbolizer->reader, binary, call);
	const char *shortfall, *directory, *name;
	guint64 offset;

	if (!reply)
		return false;
	g_variant_get(reply, "(&st^&ay^&ay)", &shortfall, &offset, &directory, &name);
	note_shortfall(known, shortfall);
	if (!*name || strlen(directory) + strlen(name) > PATH_MAX)
		return false;

	g_auto(GStrv) paths = split_paths(binary->path, known->debug_file, directory, name);
	g_autofree char *reason = offer_split(symbolizer, binary, offset, paths, name);
	if (reason) {
		note_shortfall(known, reason);
		g_strfreev(known->split_candidates);
		known->split_candidates = g_steal_pointer(&paths);
	}
	return true;
}

static Frame unnamed_frame(Dict *dict, const Binary *binary, uint64_t offset)
{
	g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, text_basename(binary->path),
						offset);
	return (Frame){ .function = dict_add_string(dict, name), .flags = FRAME_UNNAMED };
}

// Unnamed code is called by where its function starts, so that its samples stay together.
static uint32_t cache_place(Dict *cache, const Binary *binary, const PlaceRows *places,
			    const PlaceRow *row, uint32_t stack)
{
	const char *function = place_rows_text(places, row->function);

	if (stack && !*function)
		return stack;
	Frame frame = *function ? (Frame){ .function = dict_add_string(cache, function) } :
				  unnamed_frame(cache, binary, row->start);
	frame.file = dict_add_string(cache, place_rows_text(places, row->file));
	frame.line = row->line;
	frame.start_line = row->start_line;
	frame.language = row->language < LANGUAGE_COUNT ? row->language : LANGUAGE_UNKNOWN;
	frame.flags |= stack ? FRAME_INLINED : 0;
	return dict_add_call(cache, stack, &frame);
}

// Takes the rows of the offset with that index, from *at on.
static uint32_t cache_places(Dict *cache, const Binary *binary, const PlaceRows *places,
			     size_t index, size_t *at)
{
	uint32_t stack = 0;

	for (int depth = 0; *at < places->row_count && places->rows[*at].index == index; ++*at)
		if (depth++ < MAX_INLINE_DEPTH)
			stack = cache_place(cache, binary, places, &places->rows[*at], stack);
	return stack;
}

static bool ask(Symbolizer *symbolizer, Binary *binary, BinaryNames *known, const uint64_t *offsets,
		size_t count)
{
	g_autoptr(GVariant) list = g_variant_ref_sink(
		g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, offsets, count, 8));
	for (size_t i = 0; i < count && add_split_file(symbolizer, binary, known, list); i++)
		;

	Call call = { OBJECT_PLACES, g_variant_new("(t@at)", binary->id, list), -1,
		      PLACE_ROWS_TYPE };
	g_autoptr(GVariant) reply = object_reader_call(symbolizer->reader, binary, call);
	PlaceRows places;
	if (!reply || !place_rows_unpack(reply, count, &places))
		return false;
	for (size_t i = 0, at = 0; i < count; i++) {
		if (places.rows[at].is_merged)
			g_hash_table_insert(known->merged, ID(offsets[i]), idmap_new(NULL));
		g_hash_table_insert(known->stacks, ID(offsets[i]),
				    ID(cache_places(symbolizer->cache, binary, &places, i, &at)));
	}
	return true;
}

static bool ask_missing(Symbolizer *symbolizer, Binary *binary, BinaryNames *known,
			const GArray *offsets)
{
	g_autoptr(GArray) missing = array_new(uint64_t);

	array_each(const uint64_t, offset, offsets)
		if (!g_hash_table_contains(known->stacks, ID(*offset)))
			g_array_append_val(missing, *offset);
	for (guint i = 0; i < missing->len; i += OFFSETS_PER_CALL)
		if (!ask(symbolizer, binary, known, &g_array_index(missing, uint64_t, i),
			 MIN(missing->len - i, OFFSETS_PER_CALL)))
			break;
	return missing->len;
}

uint64_t symbolizer_edition(Symbolizer *symbolizer, Binary *binary)
{
	BinaryNames *known = known_of(symbolizer, binary);

	look_again(symbolizer, binary, known);
	return known->edition = known->edition ?: ++symbolizer->editions;
}

void symbolizer_prepare(Symbolizer *symbolizer, Binary *binary, const GArray *offsets)
{
	BinaryNames *known = known_of(symbolizer, binary);

	look_again(symbolizer, binary, known);
	// The second round is for a worker that died, or that found a debug file.
	if (ask_missing(symbolizer, binary, known, offsets))
		ask_missing(symbolizer, binary, known, offsets);
}

static uint32_t add_module(Dict *dict, const Binary *binary, const BinaryNames *known,
			   const char *problem)
{
	Module module = {
		.path = dict_add_string(dict, binary->path),
		.build_id = dict_add_string(dict, known->build_id),
		.problem = dict_add_string(dict, problem		?:
							 known->refusal ?:
									  known->shortfall),
		.modified_s = CLAMP(binary->identity.modified_ns / SECOND, 0, UINT32_MAX),
	};
	return intern_add(&dict->modules, &module);
}

// stack is in the cache, or 0.
static uint32_t add_frames(Symbolizer *symbolizer, Binary *binary, uint64_t offset, uint32_t stack,
			   Dict *dict, uint32_t parent)
{
	BinaryNames *known = known_of(symbolizer, binary);
	const char *problem = symbolizer_problem(symbolizer, binary);
	uint32_t module = add_module(dict, binary, known, problem);

	// The trouble may pass.
	if (!stack || problem)
		known->edition = 0;
	if (!stack) {
		Frame frame = unnamed_frame(symbolizer->cache, binary, offset);
		stack = dict_add_call(symbolizer->cache, 0, &frame);
	}
	dict_stack_frames(symbolizer->cache, stack, symbolizer->frames);
	array_each(const uint32_t, index, symbolizer->frames) {
		Frame frame = *dict_frame(symbolizer->cache, *index);
		frame.function = dict_add_string(dict,
						 dict_string(symbolizer->cache, frame.function));
		frame.file = dict_add_string(dict, dict_string(symbolizer->cache, frame.file));
		frame.module = module;
		frame.offset = offset;
		parent = dict_add_call(dict, parent, &frame);
	}
	return parent;
}

uint32_t symbolizer_add_frames(Symbolizer *symbolizer, Binary *binary, uint64_t offset, Dict *dict,
			       uint32_t parent)
{
	return add_frames(symbolizer, binary, offset,
			  idmap_get(known_of(symbolizer, binary)->stacks, offset), dict, parent);
}

bool symbolizer_is_merged(Symbolizer *symbolizer, const Binary *binary, uint64_t offset)
{
	return g_hash_table_contains(known_of(symbolizer, binary)->merged, ID(offset));
}

// 0 if the call does not tell.
static uint32_t ask_called(Symbolizer *symbolizer, Binary *binary, uint64_t offset, uint64_t caller)
{
	Call call = { OBJECT_CALLED_PLACES, g_variant_new("(ttt)", binary->id, offset, caller), -1,
		      PLACE_ROWS_TYPE };
	g_autoptr(GVariant) reply = object_reader_call(symbolizer->reader, binary, call);
	PlaceRows places;

	return reply && place_rows_unpack(reply, 1, &places) ?
		       cache_places(symbolizer->cache, binary, &places, 0, &(size_t){ 0 }) :
		       0;
}

uint32_t symbolizer_add_called_frames(Symbolizer *symbolizer, Binary *binary, uint64_t offset,
				      uint64_t caller, Dict *dict, uint32_t parent)
{
	BinaryNames *known = known_of(symbolizer, binary);
	GHashTable *found = g_hash_table_lookup(known->merged, ID(offset));
	// Asking can make the worker open the binary anew, and us forget its names.
	g_autoptr(GHashTable) callers = found ? g_hash_table_ref(found) : idmap_new(NULL);
	uint32_t plain = idmap_get(known->stacks, offset);

	if (!g_hash_table_contains(callers, ID(caller)))
		g_hash_table_insert(callers, ID(caller),
				    ID(ask_called(symbolizer, binary, offset, caller)));
	return add_frames(symbolizer, binary, offset, idmap_get(callers, caller) ?: plain, dict,
			  parent);
}

GVariant *symbolizer_call(Symbolizer *symbolizer, Binary *binary, Call call)
{
	g_autoptr(GVariant) args = g_variant_ref_sink(call.args);

	// The second try is without the DWARF that may have killed the worker.
	return object_reader_call(symbolizer->reader, binary, call) ?:
		       object_reader_call(symbolizer->reader, binary, call);
}

const char *symbolizer_problem(const Symbolizer *symbolizer, const Binary *binary)
{
	return object_reader_problem(symbolizer->reader, binary);
}

void symbolizer_tidy(Symbolizer *symbolizer)
{
	enum { BYTES_PER_BINARY = 2048 };

	if (dict_bytes(symbolizer->cache) +
		    g_hash_table_size(symbolizer->known) * BYTES_PER_BINARY >
	    MAX_CACHE_BYTES) {
		g_autoptr(GList) ids = g_hash_table_get_keys(symbolizer->known);
		for (GList *id = ids; id; id = id->next)
			object_reader_close(symbolizer->reader, GPOINTER_TO_SIZE(id->data));
		g_hash_table_remove_all(symbolizer->known);
		dict_unref(symbolizer->cache);
		symbolizer->cache = dict_new();
	}
	object_reader_tidy(symbolizer->reader);
}
