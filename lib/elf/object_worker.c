#include "elf/object_worker.h"

#include "base/fd.h"
#include "base/intern.h"
#include "base/sandbox.h"
#include "elf/leaf.h"
#include "elf/place_rows.h"

#include <malloc.h>

#define MEMORY_LIMIT (2ULL << 30)

static GHashTable *objects;
static OpenCodeTable *open_code_table;

static GVariant *text_value(const char *text)
{
	return g_variant_new_take_string(g_utf8_make_valid(text ?: "", -1));
}

// The daemon asks only about objects that it has opened.
Object *worker_object(uint64_t id)
{
	Object *object = g_hash_table_lookup(objects, ID(id));
	if (!object)
		_exit(1);
	return object;
}

static GVariant *serve_open(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GError) error = NULL;
	guint64 id;
	gboolean use_dwarf;

	g_variant_get(args, "(tb)", &id, &use_dwarf);
	Object *object = object_open(fd, use_dwarf, open_code_table, &error);
	if (!object)
		return g_variant_new("(@ss)", text_value(error->message), "");
	g_hash_table_insert(objects, ID(id), object);
	return g_variant_new("(ss)", "", object_build_id(object));
}

static GVariant *serve_close(GVariant *args, int fd, int *reply_fd)
{
	g_hash_table_remove(objects, ID(g_variant_get_uint64(args)));
	malloc_trim(0);
	return g_variant_new("()");
}

static GVariant *serve_wanted(GVariant *args, int fd, int *reply_fd)
{
	WantedFile wanted = object_wanted(worker_object(g_variant_get_uint64(args)));
	return g_variant_new("(s@s)", wanted.build_id, text_value(wanted.link));
}

static GVariant *serve_add_debug(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GError) error = NULL;

	object_add_debug(worker_object(g_variant_get_uint64(args)), fd, &error);
	return text_value(error ? error->message : "");
}

static GVariant *serve_missing(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GVariant) list = NULL;
	const char *directory, *name;
	guint64 id;
	gsize count;

	g_variant_get(args, "(t@at)", &id, &list);
	const guint64 *offsets = g_variant_get_fixed_array(list, &count, sizeof(*offsets));
	const char *shortfall = object_code_table(worker_object(id))->shortfall ?: "";
	for (size_t i = 0; i < count; i++)
		if (object_misses_split(worker_object(id), offsets[i], &directory, &name))
			return g_variant_new("(st^ay^ay)", shortfall, offsets[i], directory, name);
	return g_variant_new("(st^ay^ay)", shortfall, (guint64)0, "", "");
}

static GVariant *serve_add_split(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GError) error = NULL;
	guint64 id, offset;

	g_variant_get(args, "(tt)", &id, &offset);
	object_add_split(worker_object(id), offset, fd, &error);
	return text_value(error ? error->message : "");
}

static GVariant *serve_rule(GVariant *args, int fd, int *reply_fd)
{
	guint64 id, offset, start, end;
	Rule rule;

	g_variant_get(args, "(tt)", &id, &offset);
	bool found = object_rule(worker_object(id), offset, &rule);
	object_rule_extent(worker_object(id), offset, &start, &end);
	return g_variant_new("(tt@ay)", start, end, bytes_value(&rule, found ? sizeof(rule) : 0));
}

static GVariant *serve_landing(GVariant *args, int fd, int *reply_fd)
{
	guint64 id, offset;

	g_variant_get(args, "(tt)", &id, &offset);
	return g_variant_new_byte(object_landing(worker_object(id), offset));
}

static GVariant *serve_leaf(GVariant *args, int fd, int *reply_fd)
{
	Leaf leaf = leaf_read((Bytes){ g_variant_get_data(args), g_variant_get_size(args) });

	return bytes_value(&leaf, sizeof(leaf));
}

static void add_rows(GArray *rows, GByteArray *texts, const GArray *places, PlaceRow row)
{
	array_each(const SourcePlace, place, places) {
		row.function = place_rows_add_text(texts, place->function);
		row.file = place_rows_add_text(texts, place->file);
		row.line = place->line;
		row.start_line = place->start_line;
		row.language = place->language;
		g_array_append_val(rows, row);
	}
}

static GVariant *serve_places(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GArray) rows = array_new(PlaceRow);
	g_autoptr(GByteArray) texts = g_byte_array_new();
	g_autoptr(GVariant) list = NULL;
	guint64 id;
	gsize count;

	g_variant_get(args, "(t@at)", &id, &list);
	const guint64 *offsets = g_variant_get_fixed_array(list, &count, sizeof(*offsets));
	for (size_t i = 0; i < count; i++) {
		g_autoptr(GArray) places = places_new();
		Enclosing enclosing = object_places(worker_object(id), offsets[i], places);
		add_rows(rows, texts, places,
			 (PlaceRow){ enclosing.start, i, .is_merged = enclosing.is_merged });
	}
	object_release_pages(worker_object(id));
	return place_rows_pack(rows, texts);
}

static GVariant *serve_called_places(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GArray) rows = array_new(PlaceRow);
	g_autoptr(GByteArray) texts = g_byte_array_new();
	g_autoptr(GArray) places = places_new();
	guint64 id, offset, caller;

	g_variant_get(args, "(ttt)", &id, &offset, &caller);
	if (object_called_places(worker_object(id), offset, caller, places))
		add_rows(rows, texts, places, (PlaceRow){ offset });
	return place_rows_pack(rows, texts);
}

void object_worker_main(OpenCodeTable *open_table, const Handler *more, size_t count)
{
	static const Handler own[OBJECT_OPS] = {
		[OBJECT_OPEN] = { "(tb)", serve_open },
		[OBJECT_CLOSE] = { "t", serve_close },
		[OBJECT_WANTED] = { "t", serve_wanted },
		[OBJECT_ADD_DEBUG] = { "t", serve_add_debug },
		[OBJECT_MISSING] = { "(tat)", serve_missing },
		[OBJECT_ADD_SPLIT] = { "(tt)", serve_add_split },
		[OBJECT_RULE] = { "(tt)", serve_rule },
		[OBJECT_LANDING] = { "(tt)", serve_landing },
		[OBJECT_LEAF] = { "ay", serve_leaf },
		[OBJECT_PLACES] = { "(tat)", serve_places },
		[OBJECT_CALLED_PLACES] = { "(ttt)", serve_called_places },
	};
	GArray *handlers = array_new(Handler);

	g_array_append_vals(handlers, own, OBJECT_OPS);
	g_array_append_vals(handlers, more, count);
	open_code_table = open_table;
	objects = idmap_new((GDestroyNotify)object_free);
	if (!sandbox_enter(MEMORY_LIMIT, NULL))
		_exit(1);
	worker_serve((const Handler *)handlers->data, handlers->len);
}
