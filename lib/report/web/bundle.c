#include "report/web/bundle.h"

#include "classify/library.h"
#include "classify/namesakes.h"
#include "model/origin.h"
#include "report/report.h"
#include "report/web/rows.h"

#define MAX_ROWS 200000

// Samples of one kind count for the same metrics and are drawn alike.
typedef struct {
	Intern keys;
	json_t *list;
	const GArray *metrics; // MetricInfo
} Kinds;

static json_t *kind_json(const Sample *sample, const GArray *offered)
{
	json_t *metrics = json_array();

	array_each(const MetricInfo, info, offered)
		if (metric_counts(metric_id(info->name), sample))
			json_array_append_new(metrics, json_string(info->name));
	return json_pack("{ss? sb so}", "state",
			 sample->kind <= SAMPLE_BLOCKED ? state_names[sample->kind] : NULL, "idle",
			 !!(sample->flags & SAMPLE_IDLE), "metrics", metrics);
}

static uint32_t kind_of(Kinds *kinds, const Sample *sample)
{
	uint32_t key[] = { sample->kind + 1, sample->metric, sample->flags & SAMPLE_IDLE,
			   !!sample->syscall };
	uint32_t index = intern_add(&kinds->keys, key) - 1;

	if (index == json_array_size(kinds->list))
		json_array_append_new(kinds->list, kind_json(sample, kinds->metrics));
	return index;
}

static WebRow row_of(const Sample *sample, DictMap *map, Kinds *kinds, Intern *facts)
{
	bool was_woken = sample->kind == SAMPLE_BLOCKED && !(sample->flags & SAMPLE_OPEN);
	SamplePeer waker = was_woken ? sample->peer : (SamplePeer){};

	return (WebRow){
		.span = { sample->time_ns, sample_end(sample) },
		.weight = sample->weight,
		.waker = waker.id,
		.thread = dictmap_thread(map, sample->thread),
		.stack = dictmap_stack(map, sample->stack),
		.waker_name = dictmap_string(map, waker.name),
		.waker_stack = dictmap_stack(map, waker.stack),
		.kind = kind_of(kinds, sample),
		.cpu = sample->flags & SAMPLE_SUM ? CPU_UNKNOWN : sample->cpu,
		.count = sample->flags & SAMPLE_CONTINUES ? 0 : sample_count(sample),
		.facts = sample_intern_facts(sample, FACT_IN_PAGE, map, facts),
	};
}

// The rows refer to dict and facts. Stores their kinds in the report.
static GArray *gather(json_t *report, const Profile *profile, Dict *dict, Intern *facts)
{
	g_autoptr(DictMap) map = dictmap_new(profile->dict, dict, 0);
	GArray *rows = array_new(WebRow);
	g_autoptr(GArray) metrics = profile_metrics(profile);
	Kinds kinds = { .list = json_array(), .metrics = metrics };

	intern_init(&kinds.keys, 4 * sizeof(uint32_t));
	dictmap_drop_offsets(map);
	array_each(const Sample, sample, profile->samples) {
		if (!sample->weight)
			continue;
		WebRow row = row_of(sample, map, &kinds, facts);
		g_array_append_val(rows, row);
	}
	intern_clear(&kinds.keys);
	json_object_set_new(report, "kinds", kinds.list);
	rows_join(rows, dict);
	return rows;
}

// A column is one string of numbers and commas: a million JSON values would take most of a second.
typedef struct {
	GPtrArray *names, *columns;
} Table;

static void table_add_column(Table table, const char *name)
{
	g_ptr_array_add(table.names, (void *)name);
	g_ptr_array_add(table.columns, g_string_new(NULL));
}

static Table table_new(const char *const *names)
{
	Table table = { g_ptr_array_new(), g_ptr_array_new() };

	for (; *names; names++)
		table_add_column(table, *names);
	return table;
}

static void append_number(GString *column, int64_t number)
{
	char text[24], *start = text + sizeof(text);
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

	do
		*--start = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--start = '-';
	if (column->len)
		*--start = ',';
	g_string_append_len(column, start, text + sizeof(text) - start);
}

// The values are in the order of the table's columns.
static void table_add(Table table, const int64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		append_number(table.columns->pdata[i], values[i]);
}

#define TABLE_ADD(table, ...) \
	table_add(table, (int64_t[]){ __VA_ARGS__ }, G_N_ELEMENTS(((int64_t[]){ __VA_ARGS__ })))

// Frees the table.
static json_t *table_json(Table table)
{
	json_t *json = json_object();

	for (guint i = 0; i < table.names->len; i++) {
		GString *column = table.columns->pdata[i];
		json_object_set_new(json, table.names->pdata[i],
				    json_stringn_nocheck(column->str, column->len));
		g_string_free(column, TRUE);
	}
	g_ptr_array_unref(table.names);
	g_ptr_array_unref(table.columns);
	return json;
}

#define TABLE(...) table_new((const char *const[]){ __VA_ARGS__, NULL })

// Only if some row has the fact.
static void add_fact_column(Table table, const GArray *rows, const Intern *facts, int fact,
			    DictMap *map)
{
	bool is_used = false;

	for (uint32_t i = 1; i < facts->count; i++)
		is_used |= ((const FactValues *)intern_get(facts, i))->values[fact] != 0;
	if (!is_used)
		return;
	table_add_column(table, sample_facts[fact].name);
	array_each(const WebRow, row, rows) {
		const FactValues *own = intern_get(facts, row->facts);
		append_number(table.columns->pdata[table.columns->len - 1],
			      (int64_t)fact_map(sample_facts[fact].type, own->values[fact], map));
	}
}

static json_t *rows_json(const GArray *rows, const Intern *facts, DictMap *map, int64_t start_ns)
{
	Table table = TABLE("time", "length", "weight", "count", "kind", "cpu", "thread", "stack",
			    "waker", "waker_name", "waker_stack");

	array_each(const WebRow, row, rows)
		TABLE_ADD(table, row->span.start_ns - start_ns, span_length(row->span),
			  (int64_t)row->weight, row->count, row->kind,
			  row->cpu == CPU_UNKNOWN ? -1 : (int64_t)row->cpu,
			  dictmap_thread(map, row->thread), dictmap_stack(map, row->stack),
			  (int64_t)row->waker, dictmap_string(map, row->waker_name),
			  dictmap_stack(map, row->waker_stack));
	for (int fact = 0; fact < FACT_COUNT; fact++)
		add_fact_column(table, rows, facts, fact, map);
	return table_json(table);
}

static json_t *threads_json(const Dict *dict)
{
	Table table = TABLE("id", "pid", "tid");

	for (int label = 0; label < LABEL_STRINGS; label++)
		table_add_column(table, label_names[label]);
	for (uint32_t i = 0; i < dict->threads.count; i++) {
		const Thread *thread = dict_thread(dict, i);
		int64_t values[3 + LABEL_STRINGS] = { (int64_t)thread->id, thread->pid,
						      thread->tid };
		for (int label = 0; label < LABEL_STRINGS; label++)
			values[3 + label] = thread->labels[label];
		table_add(table, values, G_N_ELEMENTS(values));
	}
	return table_json(table);
}

// For each frame of used, its frame_defined_in() as a string there. It is asked of the whole
// profile, as the other reports do, so that their links lead to these frames. Caller frees.
static uint32_t *add_definitions(Dict *used, const Dict *whole)
{
	g_autoptr(Dict) common = dict_new();
	g_autoptr(DictMap) from_whole = dictmap_new(whole, common, 0);
	g_autoptr(DictMap) from_used = dictmap_new(used, common, 0);
	g_autoptr(GHashTable) namesakes = idmap_new(NULL);
	uint32_t *strings = g_new0(uint32_t, used->frames.count);

	dictmap_drop_offsets(from_whole);
	dictmap_drop_offsets(from_used);
	for (uint32_t i = 1; i < whole->frames.count; i++)
		if (frame_has_namesake(whole, i))
			g_hash_table_insert(namesakes, ID(dictmap_frame(from_whole, i)), ID(i));
	for (uint32_t i = 1; g_hash_table_size(namesakes) && i < used->frames.count; i++) {
		g_autofree char *text =
			frame_defined_in(whole, idmap_get(namesakes, dictmap_frame(from_used, i)));
		strings[i] = dict_add_string(used, text);
	}
	return strings;
}

static void add_dict(json_t *report, Dict *dict, const Dict *whole)
{
	g_autofree uint32_t *defined_in = add_definitions(dict, whole);
	json_t *strings = json_array();
	Table stacks = TABLE("parent", "frame");
	Table frames = TABLE("function", "module", "file", "line", "flags", "defined_in");

	for (guint i = 0; i < dict->strings->len; i++)
		json_array_append_new(strings, json_string(dict_string(dict, i)));
	for (uint32_t i = 0; i < dict->frames.count; i++) {
		const Frame *frame = dict_frame(dict, i);
		TABLE_ADD(frames, frame->function, dict_module(dict, frame->module)->path,
			  frame->file, frame->line, frame->flags, defined_in[i]);
	}
	for (uint32_t i = 0; i < dict->stacks.count; i++)
		TABLE_ADD(stacks, dict_stack(dict, i)->parent, dict_stack(dict, i)->frame);
	json_object_update_new(report, json_pack("{so so so so}", "strings", strings, "frames",
						 table_json(frames), "stacks", table_json(stacks),
						 "threads", threads_json(dict)));
}

static json_t *c_libraries_json(const Dict *dict)
{
	json_t *paths = json_array();

	for (uint32_t i = 1; i < dict->modules.count; i++)
		if (library_of(dict_string(dict, dict_module(dict, i)->path)) == LIBRARY_C)
			json_array_append_new(paths, json_text(dict, dict_module(dict, i)->path));
	return paths;
}

static GArray *without_stacks(GArray *rows)
{
	GArray *copy = g_array_copy(rows);

	array_each(WebRow, row, copy)
		row->waker = row->stack = row->waker_name = row->waker_stack = row->facts = 0;
	return copy;
}

static void note_coarseness(Profile *profile, int64_t slot_ns, bool has_folded)
{
	if (slot_ns)
		profile_note(
			profile,
			"There are too many samples to draw each, so those within %s of each other are merged. Totals hold; a shorter window or a filter shows them all.",
			text_duration(slot_ns).s);
	if (has_folded)
		profile_note(
			profile,
			"There are too many stacks to draw each, so the lightest are under " MARKER_MINOR
			", and CPUs and wakers are left out.");
}

// Rows without stacks merge far better, so when the samples must be coarsened, a second table
// keeps their times finer.
static void build(json_t *report, Profile *profile, const Query *query, size_t limit)
{
	g_autoptr(Dict) dict = dict_new();
	g_autoptr(Dict) used = dict_new();
	Intern facts;
	intern_init(&facts, sizeof(FactValues));
	g_autoptr(GArray) rows = gather(report, profile, dict, &facts);
	size_t most = MIN(limit, MAX_ROWS);
	g_autoptr(GArray) timeline = rows->len > most ? without_stacks(rows) : NULL;
	bool has_folded = false;
	int64_t slot_ns = rows_coarsen(rows, dict, profile->window, most, &has_folded);
	int64_t timeline_slot_ns = timeline ? rows_coarsen(timeline, dict, profile->window, most,
							   &has_folded) :
					      slot_ns;
	g_autoptr(DictMap) map = dictmap_new(dict, used, 0);
	int64_t start_ns = profile->window.start_ns;

	note_coarseness(profile, timeline_slot_ns ?: slot_ns, has_folded);
	json_object_update_new(report,
			       json_pack("{so so so so}", "slot_ns", json_id(slot_ns), "samples",
					 rows_json(rows, &facts, map, start_ns), "timeline_slot_ns",
					 json_id(timeline_slot_ns), "timeline",
					 timeline ? rows_json(timeline, &facts, map, start_ns) :
						    json_null()));
	json_object_set_new(report, "has_times", json_boolean(profile_has_times(profile)));
	json_object_set_new(report, "c_libraries", c_libraries_json(profile->dict));
	add_dict(report, used, profile->dict);
	intern_clear(&facts);
}

const Report report_samples = {
	"samples", "the samples as columns, for the web UI", FOR_LABELS, build, .rows = MAX_ROWS,
};
