#include "formats/otlp_tables.h"

#include "base/protobuf.h"
#include "base/text.h"
#include "formats/inlined.h"
#include "otlp.pb-c.h"

typedef struct {
	int32_t key, text;
	int64_t number;
} AttributeKey;

struct OtlpTables {
	const Dict *dict;
	Dict *strings;
	Dict *values; // of attributes, which hold their own text
	GByteArray *out;
	Intern functions;  // (name, file, start line, 0)
	Intern attributes; // AttributeKey
	Intern mappings;   // (path, build id)
	Intern chains;	   // of inlined frames, as Stack
	GArray *limits;	   // uint64_t for each mapping: its highest address in use, and one more
	GArray *locations; // int32_t for each chain; 0 until it is written
	GArray *stacks;	   // the same for each of the dictionary's
	int32_t location_count, stack_count;
};

#define PUT_ONE(tables, field, item) \
	APPEND_ONE((tables)->out, (Otlp__Dictionary)OTLP__DICTIONARY__INIT, field, item)

static void put_empty_entries(OtlpTables *tables)
{
	static uint8_t zeros[16];
	Otlp__Mapping mapping = OTLP__MAPPING__INIT;
	Otlp__Location location = OTLP__LOCATION__INIT;
	Otlp__Function function = OTLP__FUNCTION__INIT;
	Otlp__Link link = OTLP__LINK__INIT;
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
	Otlp__Stack stack = OTLP__STACK__INIT;

	link.trace_id = (ProtobufCBinaryData){ 16, zeros };
	link.span_id = (ProtobufCBinaryData){ 8, zeros };
	PUT_ONE(tables, mappings, mapping);
	PUT_ONE(tables, locations, location);
	PUT_ONE(tables, functions, function);
	PUT_ONE(tables, links, link);
	PUT_ONE(tables, attributes, attribute);
	PUT_ONE(tables, stacks, stack);
}

OtlpTables *otlp_tables_new(const Dict *dict)
{
	OtlpTables *tables = g_new0(OtlpTables, 1);

	*tables = (OtlpTables){ dict,
				dict_new(),
				dict_new(),
				g_byte_array_new(),
				.limits = array_new(uint64_t),
				.locations = array_new(int32_t),
				.stacks = array_new(int32_t) };
	intern_init(&tables->functions, 4 * sizeof(uint32_t));
	intern_init(&tables->attributes, sizeof(AttributeKey));
	intern_init(&tables->mappings, 2 * sizeof(uint32_t));
	intern_init(&tables->chains, sizeof(Stack));
	put_empty_entries(tables);
	return tables;
}

// Viewers print these as they are.
int32_t otlp_string(OtlpTables *tables, const char *text)
{
	g_autofree char *safe = text_safe(text, 0);

	return (int32_t)dict_add_string(tables->strings, safe);
}

static void put_attribute(OtlpTables *tables, int32_t key, Otlp__Value *value)
{
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;

	attribute.key = key;
	attribute.value = value;
	PUT_ONE(tables, attributes, attribute);
}

int32_t otlp_attribute(OtlpTables *tables, const char *key, const char *text, int64_t number)
{
	Otlp__Value value = OTLP__VALUE__INIT;
	uint32_t known = tables->attributes.count;

	if (!*text && !number)
		return 0;
	AttributeKey entry = { otlp_string(tables, key),
			       (int32_t)dict_add_string(tables->values, text), *text ? 0 : number };
	uint32_t index = intern_add(&tables->attributes, &entry);
	if (index < known)
		return (int32_t)index;
	g_autofree char *safe = text_safe(text, 0);
	value.kind_case = *text ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
	if (*text)
		value.text = safe;
	else
		value.number = number;
	put_attribute(tables, entry.key, &value);
	return (int32_t)index;
}

int32_t otlp_list_attribute(OtlpTables *tables, const char *key, const GPtrArray *texts)
{
	g_autoptr(GPtrArray) safe = g_ptr_array_new_with_free_func(g_free);
	g_autofree Otlp__Value *items = g_new(Otlp__Value, texts->len);
	g_autofree Otlp__Value **pointers = g_new(Otlp__Value *, texts->len);
	Otlp__Values list = OTLP__VALUES__INIT;
	Otlp__Value value = OTLP__VALUE__INIT;
	AttributeKey entry = { otlp_string(tables, key), -1, tables->attributes.count };

	for (guint i = 0; i < texts->len; i++) {
		otlp__value__init(pointers[i] = &items[i]);
		items[i].kind_case = OTLP__VALUE__KIND_TEXT;
		g_ptr_array_add(safe, items[i].text = text_safe(texts->pdata[i], 0));
	}
	list.n_values = texts->len;
	list.values = pointers;
	value.kind_case = OTLP__VALUE__KIND_LIST;
	value.list = &list;
	put_attribute(tables, entry.key, &value);
	return (int32_t)intern_add(&tables->attributes, &entry);
}

static int32_t function_index(OtlpTables *tables, const Frame *frame)
{
	uint32_t known = tables->functions.count;
	uint32_t index =
		intern_add(&tables->functions,
			   (uint32_t[4]){ frame->function + 1, frame->file, frame->start_line });

	if (index == known) {
		Otlp__Function function = OTLP__FUNCTION__INIT;
		function.name = otlp_string(tables, frame->function ? dict_string(tables->dict,
										  frame->function) :
								      UNKNOWN_FUNCTION);
		function.filename = otlp_string(tables, dict_string(tables->dict, frame->file));
		function.start_line = frame->start_line;
		PUT_ONE(tables, functions, function);
	}
	return (int32_t)index;
}

static int32_t mapping_index(OtlpTables *tables, const Frame *frame)
{
	const Module *module = dict_module(tables->dict, frame->module);
	uint32_t index = intern_add(&tables->mappings,
				    (uint32_t[]){ module->path, module->build_id });
	uint64_t *limit = array_slot(tables->limits, uint64_t, index);

	*limit = MAX(*limit, frame->offset + 1);
	return (int32_t)index;
}

// The values of profile.frame.type. Code from a JIT that dwell does not know has none.
static const char *frame_type(const Frame *frame)
{
	static const char *const of_language[LANGUAGE_COUNT] = {
		[LANGUAGE_RUST] = "rust",      [LANGUAGE_GO] = "go",
		[LANGUAGE_JVM] = "jvm",	       [LANGUAGE_JAVASCRIPT] = "v8js",
		[LANGUAGE_PYTHON] = "cpython", [LANGUAGE_RUBY] = "ruby",
		[LANGUAGE_PHP] = "php",
	};

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER))
		return frame->flags & FRAME_MARKER ? "" : "kernel";
	if (frame->language < LANGUAGE_COUNT && of_language[frame->language])
		return of_language[frame->language];
	return frame->module && !(frame->flags & FRAME_MANAGED) ? "native" : "";
}

// frames are one physical function and those inlined into it, innermost first.
static void put_location(OtlpTables *tables, const uint32_t *frames, size_t count)
{
	g_autofree Otlp__Line *lines = g_new(Otlp__Line, count);
	g_autofree Otlp__Line **pointers = g_new(Otlp__Line *, count);
	Otlp__Location location = OTLP__LOCATION__INIT;
	const Frame *innermost = dict_frame(tables->dict, frames[0]);
	int32_t type = otlp_attribute(tables, "profile.frame.type", frame_type(innermost), 0);

	for (size_t i = 0; i < count; i++) {
		const Frame *frame = dict_frame(tables->dict, frames[i]);
		otlp__line__init(pointers[i] = &lines[i]);
		lines[i].function = function_index(tables, frame);
		lines[i].line = frame->line;
	}
	location.mapping = mapping_index(tables, innermost);
	location.address = innermost->offset;
	location.n_lines = count;
	location.lines = pointers;
	location.n_attributes = !!type;
	location.attributes = &type;
	PUT_ONE(tables, locations, location);
}

// Leaf first. An empty stack gets the frame 0, which is written as unknown.
static void list_locations(OtlpTables *tables, uint32_t stack, GArray *indexes)
{
	g_autoptr(GArray) frames = array_new(uint32_t);

	do {
		uint32_t chain = inlined_frames(tables->dict, &stack, &tables->chains, frames);
		int32_t *index = array_slot(tables->locations, int32_t, chain);
		if (!*index) {
			*index = ++tables->location_count;
			put_location(tables, (uint32_t *)frames->data, frames->len);
		}
		g_array_append_val(indexes, *index);
	} while (stack);
}

int32_t otlp_stack(OtlpTables *tables, uint32_t stack)
{
	int32_t *index = array_slot(tables->stacks, int32_t, stack);
	Otlp__Stack message = OTLP__STACK__INIT;

	if (*index)
		return *index;
	g_autoptr(GArray) locations = array_new(int32_t);
	list_locations(tables, stack, locations);
	message.n_locations = locations->len;
	message.locations = (int32_t *)locations->data;
	PUT_ONE(tables, stacks, message);
	return *index = ++tables->stack_count;
}

// An address is an offset in its file, so each mapping starts at 0.
static void put_mappings(OtlpTables *tables)
{
	for (uint32_t index = 1; index < tables->mappings.count; index++) {
		const uint32_t *strings = intern_get(&tables->mappings, index);
		const char *id = dict_string(tables->dict, strings[1]);
		int32_t build = otlp_attribute(tables,
					       strchr(id, '/') ? "process.executable.build_id.go" :
								 "process.executable.build_id.gnu",
					       id, 0);
		Otlp__Mapping mapping = OTLP__MAPPING__INIT;
		mapping.memory_limit = g_array_index(tables->limits, uint64_t, index);
		mapping.filename = otlp_string(tables, dict_string(tables->dict, strings[0]));
		mapping.n_attributes = !!build;
		mapping.attributes = &build;
		PUT_ONE(tables, mappings, mapping);
	}
}

GByteArray *otlp_tables_finish(OtlpTables *tables)
{
	Otlp__Dictionary rest = OTLP__DICTIONARY__INIT;
	GByteArray *out = tables->out;

	put_mappings(tables);
	rest.n_strings = tables->strings->strings->len;
	rest.strings = (char **)tables->strings->strings->pdata;
	append_message(out, &rest.base);
	dict_unref(tables->strings);
	dict_unref(tables->values);
	intern_clear(&tables->functions);
	intern_clear(&tables->attributes);
	intern_clear(&tables->mappings);
	intern_clear(&tables->chains);
	g_array_unref(tables->limits);
	g_array_unref(tables->locations);
	g_array_unref(tables->stacks);
	g_free(tables);
	return out;
}
