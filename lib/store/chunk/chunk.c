#include "store/chunk/chunk.h"

#include "store/chunk/column.h"
#include "store/chunk/message.h"
#include "store/chunk/table.h"

#include <string.h>

#define LABEL_COLUMN(name, label) COLUMN(Thread, name, labels[label], TO_STRING)

static const Column module_columns[] = {
	COLUMN(Module, "path", path, TO_STRING),
	COLUMN(Module, "build_id", build_id, TO_STRING),
	COLUMN(Module, "problem", problem, TO_STRING),
	COLUMN(Module, "modified_s", modified_s, PLAIN),
	{ NULL },
};

static const Column frame_columns[] = {
	COLUMN(Frame, "function", function, TO_STRING),
	COLUMN(Frame, "file", file, TO_STRING),
	COLUMN(Frame, "line", line, PLAIN),
	COLUMN(Frame, "module", module, TO_MODULE),
	COLUMN(Frame, "offset", offset, PLAIN),
	COLUMN(Frame, "flags", flags, PLAIN),
	COLUMN(Frame, "start_line", start_line, PLAIN),
	{ "language", offsetof(Frame, language), sizeof(uint16_t), PLAIN, 1,
	  .known = LANGUAGE_COUNT },
	{ NULL },
};

static const Column stack_columns[] = {
	COLUMN(Stack, "parent", parent, TO_STACK),
	COLUMN(Stack, "frame", frame, TO_FRAME),
	{ NULL },
};

static const Column thread_columns[] = {
	COLUMN(Thread, "id", id, PLAIN),
	COLUMN(Thread, "process_id", process_id, PLAIN),
	COLUMN(Thread, "parent_id", parent_id, PLAIN),
	COLUMN(Thread, "start_ns", start_ns, TIME),
	COLUMN(Thread, "pid", pid, PLAIN),
	COLUMN(Thread, "tid", tid, PLAIN),
	COLUMN(Thread, "owner", owner, PLAIN),
	COLUMN(Thread, "flags", flags, PLAIN),
	COLUMN(Thread, "argv", argv, TO_STRING),
	COLUMN(Thread, "exec_id", exec_id, PLAIN),
	LABEL_COLUMN("comm", LABEL_COMM),
	LABEL_COLUMN("thread", LABEL_THREAD),
	LABEL_COLUMN("user", LABEL_USER),
	LABEL_COLUMN("exe", LABEL_EXE),
	LABEL_COLUMN("unit", LABEL_UNIT),
	LABEL_COLUMN("cgroup", LABEL_CGROUP),
	LABEL_COLUMN("container", LABEL_CONTAINER),
	LABEL_COLUMN("container_name", LABEL_CONTAINER_NAME),
	LABEL_COLUMN("image", LABEL_IMAGE),
	LABEL_COLUMN("pod", LABEL_POD),
	LABEL_COLUMN("pod_uid", LABEL_POD_UID),
	LABEL_COLUMN("namespace", LABEL_NAMESPACE),
	LABEL_COLUMN("workload", LABEL_WORKLOAD),
	LABEL_COLUMN("host", LABEL_HOST),
	LABEL_COLUMN("service_name", LABEL_SERVICE_NAME),
	{ NULL },
};

enum { PLACE = 1, SHAPE };

#define FACT_COLUMN(name, field, type, flags)                              \
	GROUPED((flags)&FACT_IN_SUMS ? PLACE : SHAPE, Sample, name, field, \
		(type) == FACT_STRING ? TO_STRING :                        \
		(type) == FACT_STACK  ? TO_STACK :                         \
					PLAIN),
#define OWN_COLUMN(c_type, name, type, flags) FACT_COLUMN(#name, name, type, flags)
#define PEER_COLUMN(c_type, name, type, flags) FACT_COLUMN("peer_" #name, peer.name, type, flags)

static const Column sample_columns[] = {
	COLUMN(Sample, "time_ns", time_ns, TIME),
	COLUMN(Sample, "weight", weight, LENGTH),
	COLUMN(Sample, "waited_ns", waited_ns, LENGTH),
	COLUMN(Sample, "kept", kept, PLAIN),
	GROUPED(PLACE, Sample, "thread", thread, TO_THREAD),
	GROUPED(PLACE, Sample, "stack", stack, TO_STACK),
	GROUPED(SHAPE, Sample, "threshold_us", threshold_us, PLAIN),
	COLUMN(Sample, "count", count, PLAIN),
	COLUMN(Sample, "noise_us", noise_us, PLAIN),
	COLUMN(Sample, "cpu", cpu, PLAIN),
	GROUPED(SHAPE, Sample, "metric", metric, PLAIN),
	GROUPED(SHAPE, Sample, "kind", kind, PLAIN),
	GROUPED(SHAPE, Sample, "flags", flags, PLAIN),
	SAMPLE_FACTS(OWN_COLUMN, PEER_COLUMN){ NULL },
};
G_STATIC_ASSERT(G_N_ELEMENTS(sample_columns) <= MAX_COLUMNS);

static const Column account_columns[] = {
	COLUMN(Account, "start_ns", span.start_ns, TIME),
	COLUMN(Account, "end_ns", span.end_ns, TIME),
	COLUMN(Account, "thread", thread, TO_THREAD),
	COLUMN(Account, "running_ns", ns[STATE_RUNNING], PLAIN),
	COLUMN(Account, "runnable_ns", ns[STATE_RUNNABLE], PLAIN),
	COLUMN(Account, "blocked_ns", ns[STATE_BLOCKED], PLAIN),
	{ NULL },
};

static const Column exit_columns[] = {
	COLUMN(Exit, "time_ns", time_ns, TIME),
	COLUMN(Exit, "thread", thread, TO_THREAD),
	COLUMN(Exit, "status", status, PLAIN),
	{ NULL },
};

static const Column calls_columns[] = {
	COLUMN(Calls, "start_ns", span.start_ns, TIME),
	COLUMN(Calls, "end_ns", span.end_ns, TIME),
	COLUMN(Calls, "thread", thread, TO_THREAD),
	COLUMN(Calls, "name", name, TO_STRING),
	COLUMN(Calls, "count", counts.count, PLAIN),
	COLUMN(Calls, "errors", counts.errors, PLAIN),
	COLUMN(Calls, "total_ns", counts.total_ns, PLAIN),
	COLUMN(Calls, "max_ns", counts.max_ns, PLAIN),
	{ "buckets", offsetof(Calls, counts.buckets), sizeof(uint32_t), PLAIN, LATENCY_BUCKETS },
	{ NULL },
};

static const Column run_columns[] = {
	COLUMN(StoredRun, "start_ns", run.start_ns, TIME),
	COLUMN(StoredRun, "conservative_ns", run.ns[CONSERVATIVE], LENGTH),
	COLUMN(StoredRun, "aggressive_ns", run.ns[AGGRESSIVE], LENGTH),
	COLUMN(StoredRun, "thread", run.thread, TO_THREAD),
	COLUMN(StoredRun, "stack", run.stack, TO_STACK),
	COLUMN(StoredRun, "count", run.count, PLAIN),
	COLUMN(StoredRun, "flags", run.flags, PLAIN),
	COLUMN(StoredRun, "from_ns", span.start_ns, TIME),
	COLUMN(StoredRun, "to_ns", span.end_ns, TIME),
	{ NULL },
};

static const Column span_columns[] = {
	COLUMN(Span, "start_ns", start_ns, TIME),
	COLUMN(Span, "end_ns", end_ns, TIME),
	{ NULL },
};

static const Column cpu_columns[] = {
	COLUMN(CpuPlace, "cpu", cpu, PLAIN),
	COLUMN(CpuPlace, "socket", socket, PLAIN),
	COLUMN(CpuPlace, "core", core, PLAIN),
	{ NULL },
};

// In the order that lets each refer to those before it.
static const struct {
	Layout layout;
	size_t table, mark;
} dict_tables[] = {
#define DICT_TABLE(name, type, ...)                                         \
	{                                                                   \
		{ #name, sizeof(type), __VA_ARGS__ }, offsetof(Dict, name), \
			offsetof(DictMark, name)                            \
	}
	DICT_TABLE(modules, Module, module_columns),
	DICT_TABLE(frames, Frame, frame_columns),
	DICT_TABLE(stacks, Stack, stack_columns, predict_stacks),
	DICT_TABLE(threads, Thread, thread_columns),
};

static const struct {
	Layout layout;
	size_t array;
} chunk_tables[] = {
#define CHUNK_TABLE(name, type, ...)                                          \
	{                                                                     \
		{ #name, sizeof(type), __VA_ARGS__ }, offsetof(Profile, name) \
	}
	CHUNK_TABLE(samples, Sample, sample_columns, predict_samples),
	CHUNK_TABLE(accounts, Account, account_columns, predict_accounts),
	CHUNK_TABLE(exits, Exit, exit_columns),
	CHUNK_TABLE(calls, Calls, calls_columns),
	CHUNK_TABLE(counted, Span, span_columns),
	CHUNK_TABLE(runs, StoredRun, run_columns),
	CHUNK_TABLE(cpus, CpuPlace, cpu_columns),
};

static void map_references(const Layout *layout, GArray *rows, DictMap *map)
{
	for (const Column *column = layout->columns; column->name; column++) {
		for (size_t row = 0; column->kind >= TO_STRING && row < rows->len; row++) {
			uint32_t *at =
				(void *)(rows->data + row * layout->row_size + column->offset);
			*at = column->kind == TO_STRING ? dictmap_string(map, *at) :
			      column->kind == TO_STACK	? dictmap_stack(map, *at) :
							  dictmap_thread(map, *at);
		}
	}
}

static void encode_metrics(const Profile *profile, Dwell__Chunk *chunk, GPtrArray *garbage)
{
	chunk->metrics = keep(garbage, g_new(Dwell__Metric *, profile->metrics->len));
	array_each(MetricInfo, info, profile->metrics) {
		Dwell__Metric *metric = g_new(Dwell__Metric, 1);
		dwell__metric__init(metric);
		metric->name = info->name;
		metric->unit = info->unit;
		metric->event = info->event;
		metric->period = info->period;
		metric->is_default = info->is_default;
		chunk->metrics[chunk->n_metrics++] = keep(garbage, metric);
	}
}

GBytes *chunk_encode(const Profile *profile, DictMap *map)
{
	g_autoptr(GPtrArray) garbage = g_ptr_array_new_with_free_func(g_free);
	Dwell__Table *tables[G_N_ELEMENTS(chunk_tables)];
	Dwell__Loss losses[LOSS_COUNT], *loss_list[LOSS_COUNT];
	Dwell__Chunk chunk = DWELL__CHUNK__INIT;

	for (size_t i = 0; i < G_N_ELEMENTS(chunk_tables); i++) {
		GArray *original = G_STRUCT_MEMBER(GArray *, profile, chunk_tables[i].array);
		if (!original->len)
			continue;
		g_autoptr(GArray) rows = g_array_copy(original);
		map_references(&chunk_tables[i].layout, rows, map);
		tables[chunk.n_tables++] = table_encode(&chunk_tables[i].layout, rows->data,
							rows->len, garbage);
	}
	for (int cause = 0; cause < LOSS_COUNT; cause++) {
		dwell__loss__init(&losses[cause]);
		losses[cause].cause = (char *)loss_causes[cause].name;
		losses[cause].count = profile->lost[cause];
		if (profile->lost[cause])
			loss_list[chunk.n_losses++] = &losses[cause];
	}
	encode_metrics(profile, &chunk, garbage);
	chunk.period_ns = profile->period_ns;
	chunk.tables = tables;
	chunk.losses = loss_list;
	chunk.n_notes = profile->notes->len;
	chunk.notes = (char **)profile->notes->pdata;
	return message_pack(&chunk.base);
}

GBytes *chunk_encode_dictionary(const Dict *shared, DictMark since, const SegmentInfo *info)
{
	g_autoptr(GPtrArray) garbage = g_ptr_array_new_with_free_func(g_free);
	Dwell__Table *tables[G_N_ELEMENTS(dict_tables)];
	Dwell__Dictionary dictionary = DWELL__DICTIONARY__INIT;
	Dwell__Counts before = { PROTOBUF_C_MESSAGE_INIT(&dwell__counts__descriptor),
				 since.strings,
				 since.modules,
				 since.frames,
				 since.stacks,
				 since.threads };
	Dwell__Home stored = { PROTOBUF_C_MESSAGE_INIT(&dwell__home__descriptor),
			       info->clock_ns,
			       info->resolution_ns,
			       info->origin,
			       info->stream,
			       info->sent,
			       info->written_ns,
			       info->start_ns,
			       info->rows };

	for (size_t i = 0; i < G_N_ELEMENTS(dict_tables); i++) {
		const Intern *table = G_STRUCT_MEMBER_P(shared, dict_tables[i].table);
		uint32_t first = G_STRUCT_MEMBER(uint32_t, &since, dict_tables[i].mark);
		if (table->count <= first)
			continue;
		size_t count = table->count - first;
		g_autofree void *rows = g_memdup2(intern_get(table, first), count * table->size);
		tables[dictionary.n_tables++] = table_encode(&dict_tables[i].layout, rows, count,
							     garbage);
	}
	dictionary.before = &before;
	dictionary.home = &stored;
	dictionary.tables = tables;
	dictionary.n_strings = shared->strings->len - since.strings;
	dictionary.strings = (char **)shared->strings->pdata + since.strings;
	return message_pack(&dictionary.base);
}

static bool bad_row(const Layout *layout, GError **err)
{
	return fail(err, ERROR_FAILED, "the %s table has an impossible row", layout->name);
}

static bool decode_entries(const Dwell__Dictionary *dictionary, const Layout *layout, Intern *table,
			   const Dict *shared, GError **err)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, layout->row_size);

	if (!table_decode(layout, dictionary->tables, dictionary->n_tables, rows, err))
		return false;
	for (size_t i = 0; i < rows->len; i++) {
		const char *row = rows->data + i * layout->row_size;
		if (!table_row_is_valid(layout, row, shared))
			return bad_row(layout, err);
		intern_append(table, row);
	}
	return true;
}

static bool decode_dictionary(const Dwell__Dictionary *dictionary, Dict *shared, GError **err)
{
	for (size_t i = 0; i < dictionary->n_strings; i++)
		if (dict_add_string(shared, dictionary->strings[i]) != shared->strings->len - 1)
			return fail(err, ERROR_FAILED, "a string stands twice in its dictionary");
	for (size_t i = 0; i < G_N_ELEMENTS(dict_tables); i++)
		if (!decode_entries(dictionary, &dict_tables[i].layout,
				    G_STRUCT_MEMBER_P(shared, dict_tables[i].table), shared, err))
			return false;
	return true;
}

bool chunk_decode_dictionary(GBytes *bytes, Dict *shared, GError **err)
{
	g_autoptr(ProtobufCMessage) message = message_unpack(bytes, &dwell__dictionary__descriptor,
							     err);
	return message && decode_dictionary((void *)message, shared, err);
}

// A part that does not say where it begins has no place once an earlier one is lost.
static bool join_part(GBytes *bytes, Dict *shared, bool follows_damage, GArray *holes)
{
	g_autoptr(ProtobufCMessage) message = message_unpack(bytes, &dwell__dictionary__descriptor,
							     NULL);
	if (!message)
		return false;

	const Dwell__Counts *before = ((Dwell__Dictionary *)message)->before;
	bool has_place = before ? lost_entries_skip_to(shared,
						       (DictMark){ before->strings, before->modules,
								   before->frames, before->stacks,
								   before->threads },
						       holes) :
				  !follows_damage;
	return has_place && decode_dictionary((void *)message, shared, NULL);
}

void chunk_join_dictionaries(const GPtrArray *parts, Dict *shared)
{
	g_autoptr(GArray) holes = array_new(DictMark);
	bool is_whole = true;

	for (guint i = 0; i < parts->len; i++)
		is_whole = join_part(parts->pdata[i], shared, !is_whole, holes);
	if (!is_whole || holes->len)
		lost_entries_fill(shared, holes);
}

bool chunk_read_segment_info(GBytes *bytes, SegmentInfo *info)
{
	g_autoptr(ProtobufCMessage) message = message_unpack(bytes, &dwell__dictionary__descriptor,
							     NULL);
	const Dwell__Home *stored = message ? ((Dwell__Dictionary *)message)->home : NULL;

	if (stored)
		*info = (SegmentInfo){ stored->clock_ns, stored->resolution_ns, stored->origin,
				       stored->stream,	 stored->sent,		stored->written_ns,
				       stored->start_ns, stored->rows };
	return stored;
}

// The last entry of each kind stands for all that lie beyond it.
static void limit_references(const Layout *layout, GArray *rows, const Dict *shared)
{
	for (const Column *column = layout->columns; column->name; column++) {
		uint32_t count = column->kind == TO_STRING ? shared->strings->len :
				 column->kind == TO_STACK  ? shared->stacks.count :
							     shared->threads.count;
		for (size_t row = 0; column->kind >= TO_STRING && row < rows->len; row++) {
			uint32_t *at =
				(void *)(rows->data + row * layout->row_size + column->offset);
			*at = MIN(*at, count - 1);
		}
	}
}

static void decode_losses(const Dwell__Chunk *chunk, Profile *profile)
{
	for (size_t i = 0; i < chunk->n_losses; i++) {
		int cause = 0;
		while (cause < LOSS_OTHER &&
		       strcmp(loss_causes[cause].name, chunk->losses[i]->cause) != 0)
			cause++;
		profile->lost[cause] += chunk->losses[i]->count;
	}
}

static bool decode_metrics(const Dwell__Chunk *chunk, Profile *profile, GError **err)
{
	for (size_t i = 0; i < chunk->n_metrics; i++) {
		const Dwell__Metric *metric = chunk->metrics[i];
		MetricInfo info = metric_info(metric->name, metric->unit);
		metric_set_event(&info, metric->event, metric->period);
		info.is_default = metric->is_default;
		if (!profile_add_metric(profile, &info, err))
			return false;
	}
	return true;
}

Profile *chunk_decode(GBytes *bytes, const Dict *shared, ChunkPart part, GError **err)
{
	g_autoptr(ProtobufCMessage) message = message_unpack(bytes, &dwell__chunk__descriptor, err);
	if (!message)
		return NULL;

	const Dwell__Chunk *chunk = (void *)message;
	g_autoptr(Profile) profile = profile_new();
	for (size_t i = 0; i < G_N_ELEMENTS(chunk_tables); i++) {
		const Layout *layout = &chunk_tables[i].layout;
		GArray *rows = G_STRUCT_MEMBER(GArray *, profile, chunk_tables[i].array);
		if (part == CHUNK_WITHOUT_RUNS && rows == profile->runs)
			continue;
		if (!table_decode(layout, chunk->tables, chunk->n_tables, rows, err))
			return NULL;
		if (dict_has_lost_entries(shared))
			limit_references(layout, rows, shared);
		for (size_t row = 0; row < rows->len; row++)
			if (!table_row_is_valid(layout, rows->data + row * layout->row_size,
						shared))
				return bad_row(layout, err), NULL;
	}
	if (!decode_metrics(chunk, profile, err))
		return NULL;
	profile->period_ns = chunk->period_ns;
	decode_losses(chunk, profile);
	for (size_t i = 0; i < chunk->n_notes; i++)
		profile_note(profile, "%.1000s", chunk->notes[i]);
	return g_steal_pointer(&profile);
}
