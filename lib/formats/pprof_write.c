// Each message is packed as soon as it is complete: protobuf joins repeated fields that come
// in pieces, and protobuf-c is slow on one large nested message.
#include "formats/writers.h"

#include "base/protobuf.h"
#include "base/text.h"
#include "formats/gzip.h"
#include "formats/inlined.h"
#include "model/origin.h"
#include "pprof.pb-c.h"

#define MAX_LABELS (LABEL_COUNT + FACT_COUNT + 3)

typedef struct {
	uint32_t thread, stack, facts;
	uint16_t kind;
	bool in_softirq, is_idle;
} Key;

typedef struct {
	int64_t count, weight;
} Values;

typedef struct {
	uint64_t limit;
	bool has_lines;
} Extent;

typedef struct {
	const Dict *dict;
	Dict *strings;
	DictMap *map;
	GByteArray *out;
	Intern functions;     // (name, file)
	Intern locations;     // an inline chain, as a Stack of frames
	Intern mappings;      // (path, build id)
	Intern facts;	      // FactValues
	GArray *extents;      // for each mapping
	GArray *location_ids; // for each chain: 0 until it is written
	uint64_t location_count;
	bool weights_only; // no count of samples before each weight
} Writer;

#define PUT_ONE(writer, field, message) \
	APPEND_ONE((writer)->out, (Pprof__Profile)PPROF__PROFILE__INIT, field, message)

static int64_t text(Writer *writer, const char *string)
{
	return dict_add_string(writer->strings, string);
}

// system_name stays empty: if it equalled name, pprof would demangle again and drop templates.
static uint64_t function_id(Writer *writer, const Frame *frame)
{
	uint32_t known = writer->functions.count;
	uint32_t id = intern_add(&writer->functions,
				 (uint32_t[]){ frame->function + 1, frame->file });

	if (id == known) {
		Pprof__Function function = PPROF__FUNCTION__INIT;
		function.id = id;
		function.name = dictmap_string(writer->map, frame->function) ?:
					text(writer, UNKNOWN_FUNCTION);
		function.filename = dictmap_string(writer->map, frame->file);
		function.start_line = frame->start_line;
		PUT_ONE(writer, function, function);
	}
	return id;
}

static uint64_t mapping_id(Writer *writer, uint32_t module_index, const Frame *frame)
{
	const Module *module = dict_module(writer->dict, module_index);
	uint32_t id = intern_add(&writer->mappings, (uint32_t[]){ module->path, module->build_id });
	Extent *extent = array_slot(writer->extents, Extent, id);

	extent->limit = MAX(extent->limit, frame->offset + 1);
	extent->has_lines |= frame->line > 0;
	return id;
}

// frames are one physical function and those inlined into it, innermost first.
static void write_location(Writer *writer, uint64_t id, const uint32_t *frames, size_t count)
{
	g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
	g_autofree Pprof__Line **list = g_new(Pprof__Line *, count);
	Pprof__Location location = PPROF__LOCATION__INIT;
	const Frame *innermost = dict_frame(writer->dict, frames[0]);

	for (size_t i = 0; i < count; i++) {
		const Frame *frame = dict_frame(writer->dict, frames[i]);
		pprof__line__init(list[i] = &lines[i]);
		lines[i].function_id = function_id(writer, frame);
		lines[i].line = frame->line;
	}
	location.id = id;
	location.mapping_id = mapping_id(writer, innermost->module, innermost);
	location.address = innermost->offset;
	location.n_line = count;
	location.line = list;
	PUT_ONE(writer, location, location);
}

// Leaf first. An empty stack gets the frame 0, which is written as unknown.
static void list_locations(Writer *writer, uint32_t stack, GArray *ids)
{
	g_autoptr(GArray) frames = array_new(uint32_t);

	do {
		uint32_t chain = inlined_frames(writer->dict, &stack, &writer->locations, frames);
		uint64_t *id = array_slot(writer->location_ids, uint64_t, chain);
		if (!*id)
			write_location(writer, *id = ++writer->location_count,
				       (uint32_t *)frames->data, frames->len);
		g_array_append_val(ids, *id);
	} while (stack);
}

typedef struct {
	Pprof__Label items[MAX_LABELS], *list[MAX_LABELS];
	size_t count;
} Labels;

static void add_label(Writer *writer, Labels *labels, const char *key, int64_t string,
		      int64_t number)
{
	if (!string && !number)
		return;
	Pprof__Label *label = labels->list[labels->count] = &labels->items[labels->count];
	pprof__label__init(label);
	label->key = text(writer, key);
	label->str = string;
	label->num = number;
	labels->count++;
}

static void list_labels(Writer *writer, const Key *key, Labels *labels)
{
	const Thread *thread = dict_thread(writer->dict, key->thread);
	const FactValues *facts = intern_get(&writer->facts, key->facts);

	for (int label = 0; label < LABEL_STRINGS; label++)
		add_label(writer, labels, label_names[label],
			  dictmap_string(writer->map, thread->labels[label]), 0);
	add_label(writer, labels, label_names[LABEL_PID], 0, thread->pid);
	add_label(writer, labels, label_names[LABEL_TID], 0, thread->tid);
	for (int i = 0; i < FACT_COUNT; i++) {
		const Fact *fact = &sample_facts[i];
		int64_t value = (int64_t)fact_map(fact->type, facts->values[i], writer->map);
		add_label(writer, labels, fact->name, fact->type == FACT_STRING ? value : 0,
			  fact->type == FACT_NUMBER ? value : 0);
	}
	if (key->kind <= SAMPLE_BLOCKED)
		add_label(writer, labels, "state", text(writer, state_names[key->kind]), 0);
	add_label(writer, labels, "idle", text(writer, key->is_idle ? "true" : "false"), 0);
	if (key->in_softirq)
		add_label(writer, labels, "context", text(writer, "softirq"), 0);
}

static void write_sample(Writer *writer, const Key *key, Values values)
{
	g_autoptr(GArray) locations = array_new(uint64_t);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	int64_t numbers[] = { values.count, values.weight };
	Labels labels = { .count = 0 };

	list_locations(writer, key->stack, locations);
	list_labels(writer, key, &labels);
	sample.n_location_id = locations->len;
	sample.location_id = (uint64_t *)locations->data;
	sample.n_value = G_N_ELEMENTS(numbers) - writer->weights_only;
	sample.value = numbers + writer->weights_only;
	sample.n_label = labels.count;
	sample.label = labels.list;
	PUT_ONE(writer, sample, sample);
}

static void write_samples(Writer *writer, const Profile *profile, Metric metric)
{
	g_autoptr(GArray) sums = array_new(Values);
	Intern keys;

	intern_init(&keys, sizeof(Key));
	array_each(const Sample, sample, profile->samples) {
		if (!metric_counts(metric, sample))
			continue;
		Key key = { sample->thread,
			    sample->stack,
			    sample_intern_facts(sample, FACT_IN_PPROF, NULL, &writer->facts),
			    sample->kind,
			    sample->flags & SAMPLE_SOFTIRQ,
			    sample->flags & SAMPLE_IDLE };
		uint32_t index = intern_add(&keys, &key);
		Values *sum = array_slot(sums, Values, index);
		sum->count += sample_count(sample);
		sum->weight += (int64_t)sample->weight;
	}
	for (guint i = 0; i < sums->len; i++)
		if (g_array_index(sums, Values, i).count || g_array_index(sums, Values, i).weight)
			write_sample(writer, intern_get(&keys, i), g_array_index(sums, Values, i));
	intern_clear(&keys);
}

// pprof takes the first mapping for the main program, so make it the one that weighs most.
static void reserve_main_mapping(Writer *writer, const Profile *profile, Metric metric)
{
	const Dict *dict = profile->dict;
	g_autofree uint64_t *weights = g_new0(uint64_t, dict->strings->len);
	uint32_t best = 0;

	array_each(const Sample, sample, profile->samples)
		if (metric_counts(metric, sample) && !(sample->flags & SAMPLE_IDLE))
			weights[dict_thread(dict, sample->thread)->labels[LABEL_EXE]] +=
				sample->weight;
	weights[0] = 0;
	for (uint32_t i = 1; i < dict->modules.count; i++)
		if (weights[dict_module(dict, i)->path] > weights[dict_module(dict, best)->path])
			best = i;
	mapping_id(writer, best, &(Frame){});
}

// has_functions keeps pprof from naming frames again with whatever file it finds at that path.
static void write_mappings(Writer *writer)
{
	for (uint32_t id = 1; id < writer->mappings.count; id++) {
		const uint32_t *strings = intern_get(&writer->mappings, id);
		const Extent *extent = &g_array_index(writer->extents, Extent, id);
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;
		mapping.id = id;
		mapping.memory_limit = extent->limit;
		mapping.filename = dictmap_string(writer->map, strings[0]);
		mapping.build_id = dictmap_string(writer->map, strings[1]);
		mapping.has_functions = true;
		mapping.has_filenames = mapping.has_line_numbers = extent->has_lines;
		mapping.has_inline_frames = extent->has_lines;
		PUT_ONE(writer, mapping, mapping);
	}
}

// pprof prints names, labels and comments as they are.
static GPtrArray *safe_strings(const Dict *strings)
{
	GPtrArray *safe = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < strings->strings->len; i++)
		g_ptr_array_add(safe, text_safe(dict_string(strings, i), 0));
	return safe;
}

// Parca takes a value named "samples" for so many periods. Only CPU time is sampled in that way:
// a wait has its own length, and the period of an event can vary.
static const char *count_name(const Profile *profile, Metric metric)
{
	return metric == METRIC_CPU && profile->period_ns ? "samples" : "records";
}

// The main value comes last, which is where some viewers look for it.
static void write_header(Writer *writer, const Profile *profile, Metric metric,
			 const GPtrArray *notes)
{
	Pprof__ValueType samples = PPROF__VALUE_TYPE__INIT, value = PPROF__VALUE_TYPE__INIT;
	Pprof__ValueType *types[] = { &samples, &value };
	g_autofree int64_t *comments = g_new(int64_t, notes->len);
	Pprof__Profile header = PPROF__PROFILE__INIT;
	MetricInfo info = profile_metric(profile, metric);

	samples.type = text(writer, count_name(profile, metric));
	samples.unit = text(writer, "count");
	value.type = text(writer, info.name);
	value.unit = text(writer, info.unit);
	for (guint i = 0; i < notes->len; i++)
		comments[i] = text(writer, notes->pdata[i]);

	header.n_sample_type = G_N_ELEMENTS(types) - writer->weights_only;
	header.sample_type = types + writer->weights_only;
	header.default_sample_type = value.type;
	header.period_type = &value;
	header.period = MAX((int64_t)(metric >= METRIC_SPAWN ? info.period : profile->period_ns),
			    1);
	header.time_nanos = profile->window.start_ns;
	header.duration_nanos = window_has_length(profile->window) ? span_length(profile->window) :
								     0;
	header.n_comment = notes->len;
	header.comment = comments;
	g_autoptr(GPtrArray) strings = safe_strings(writer->strings);
	header.n_string_table = strings->len;
	header.string_table = (char **)strings->pdata;
	append_message(writer->out, &header.base);
}

static GByteArray *write_profile(const Profile *profile, Metric metric, const GPtrArray *notes,
				 bool weights_only)
{
	g_autoptr(Dict) strings = dict_new();
	g_autoptr(DictMap) map = dictmap_new(profile->dict, strings, 0);
	GByteArray *out = g_byte_array_new();
	g_autoptr(GArray) extents = array_new(Extent);
	g_autoptr(GArray) location_ids = array_new(uint64_t);
	Writer writer = { profile->dict,
			  strings,
			  map,
			  out,
			  .extents = extents,
			  .location_ids = location_ids,
			  .weights_only = weights_only };

	intern_init(&writer.functions, 2 * sizeof(uint32_t));
	intern_init(&writer.locations, sizeof(Stack));
	intern_init(&writer.mappings, 2 * sizeof(uint32_t));
	intern_init(&writer.facts, sizeof(FactValues));
	reserve_main_mapping(&writer, profile, metric);
	write_samples(&writer, profile, metric);
	write_mappings(&writer);
	write_header(&writer, profile, metric, notes);
	intern_clear(&writer.functions);
	intern_clear(&writer.locations);
	intern_clear(&writer.mappings);
	intern_clear(&writer.facts);
	return out;
}

GBytes *pprof_write(const Profile *profile, Metric metric, const GPtrArray *notes)
{
	// pprof picks a value by its name, so two must differ.
	bool weights_only = g_str_equal(profile_metric(profile, metric).name,
					count_name(profile, metric));
	g_autoptr(GByteArray) plain = write_profile(profile, metric, notes, weights_only);
	return gzip(plain);
}

GBytes *pprof_write_weights(const Profile *profile, Metric metric, const GPtrArray *notes)
{
	g_autoptr(GByteArray) plain = write_profile(profile, metric, notes, true);
	return gzip(plain);
}

GBytes *pprof_write_plain(const Profile *profile, Metric metric, const GPtrArray *notes)
{
	return g_byte_array_free_to_bytes(write_profile(profile, metric, notes, true));
}
