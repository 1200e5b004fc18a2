// pprof's protobuf.
#include "formats/pprof_reader.h"

#include "base/clock.h"
#include "base/text.h"
#include "formats/writers.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#define MAX_COMMENT_BYTES 1000

static void reader_clear(PprofReader *reader)
{
	g_free(reader->strings);
	g_free(reader->names);
	g_hash_table_unref(reader->functions);
	g_hash_table_unref(reader->mappings);
	g_hash_table_unref(reader->locations);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PprofReader, reader_clear)

#define damaged(reader, err, format, ...) \
	import_fail((reader)->import, err, "this pprof is damaged: " format, ##__VA_ARGS__)

static uint32_t name_of(PprofReader *reader, const Pprof__Function *function)
{
	int64_t index = string_of(reader, function->name) ? function->name : function->system_name;

	if (!string_of(reader, index))
		return 0;
	if (!reader->names[index])
		reader->names[index] = import_function(reader->import,
						       reader->in->string_table[index]);
	return reader->names[index];
}

// What the frames in a mapping have in common.
static Frame *mapping_frame(PprofReader *reader, const Pprof__Mapping *mapping)
{
	const char *path = text_of(reader, mapping->filename);
	Frame frame = { .module = import_module(reader->import, path,
						text_of(reader, mapping->build_id)),
			.offset = mapping->file_offset - mapping->memory_start };

	if (!strcmp(path, "[python]"))
		frame.flags = FRAME_MANAGED;
	else if (module_is_kernel(path))
		frame.flags = FRAME_KERNEL;
	return g_memdup2(&frame, sizeof(frame));
}

static void name_by_address(PprofReader *reader, Frame *frame)
{
	Dict *dict = reader->import->profile->dict;
	const char *file = text_basename(dict_string(dict, dict_module(dict, frame->module)->path));
	g_autofree char *shorter = text_bounded(file, strlen(file), NAME_MAX);
	g_autofree char *name = g_strdup_printf("%s%s0x%" PRIx64, shorter, *file ? "+" : "",
						frame->offset);

	frame->function = dict_add_string(dict, frame->offset ? name : UNKNOWN_FUNCTION);
	frame->flags |= FRAME_UNNAMED;
}

static uint32_t line_number(int64_t number)
{
	return number > 0 && number <= UINT32_MAX ? number : 0;
}

static bool add_frames(PprofReader *reader, const Pprof__Location *location, GArray *frames,
		       GError **err)
{
	const Frame *mapped = g_hash_table_lookup(reader->mappings, ID(location->mapping_id));
	Frame common = mapped ? *mapped : (Frame){};

	common.offset = common.flags & FRAME_KERNEL || !location->address ?
				0 :
				common.offset + location->address;
	for (size_t i = 0; i < MAX(location->n_line, 1); i++) {
		Frame frame = common;
		if (location->n_line && location->line[i]->function_id) {
			const Pprof__Line *line = location->line[i];
			const Pprof__Function *function =
				g_hash_table_lookup(reader->functions, ID(line->function_id));
			if (!function)
				return damaged(reader, err, "it lacks function %" PRIu64,
					       line->function_id);
			frame.function = name_of(reader, function);
			frame.file = string_of(reader, function->filename);
			frame.line = line_number(line->line);
			frame.start_line = line_number(function->start_line);
			frame.flags |= i + 1 < location->n_line ? FRAME_INLINED : 0;
		}
		if (!frame.function)
			name_by_address(reader, &frame);
		g_array_append_vals(frames, &(uint32_t){ import_frame(reader->import, frame) }, 1);
	}
	return true;
}

static bool index_tables(PprofReader *reader, GError **err)
{
	const Pprof__Profile *in = reader->in;
	bool is_unique = true;

	for (size_t i = 0; i < in->n_function; i++)
		is_unique &= g_hash_table_insert(reader->functions, ID(in->function[i]->id),
						 in->function[i]);
	for (size_t i = 0; i < in->n_mapping; i++)
		is_unique &= g_hash_table_insert(reader->mappings, ID(in->mapping[i]->id),
						 mapping_frame(reader, in->mapping[i]));
	for (size_t i = 0; is_unique && i < in->n_location; i++) {
		GArray *frames = array_new(uint32_t);
		is_unique = g_hash_table_insert(reader->locations, ID(in->location[i]->id), frames);
		if (!add_frames(reader, in->location[i], frames, err))
			return false;
	}
	return is_unique ||
	       damaged(reader, err, "an id stands twice; to merge profiles use `pprof -proto`");
}

// Before any stack is built, since one byte can name a location of many frames.
static bool check_samples(PprofReader *reader, GError **err)
{
	uint64_t all = 0;

	for (size_t i = 0; i < reader->in->n_sample; i++) {
		const Pprof__Sample *sample = reader->in->sample[i];
		if (sample->n_value != reader->in->n_sample_type)
			return damaged(reader, err, "sample %zu has %zu values for %zu types",
				       i + 1, sample->n_value, reader->in->n_sample_type);
		for (size_t at = 0; at < sample->n_location_id; at++) {
			const GArray *frames = g_hash_table_lookup(reader->locations,
								   ID(sample->location_id[at]));
			if (!frames)
				return damaged(reader, err, "it lacks location %" PRIu64,
					       sample->location_id[at]);
			if ((all += frames->len) > reader->import->limits.frames)
				return import_fail(
					reader->import, err,
					"its stacks expand to more than %s frames, the limit; profile a shorter time",
					text_count(reader->import->limits.frames).s);
		}
	}
	return true;
}

static uint32_t idle_flag(const char *value)
{
	return !strcmp(value, "true")  ? SAMPLE_SAID_IDLE :
	       !strcmp(value, "false") ? SAMPLE_SAID_BUSY :
					 0;
}

// Some profilers give an id as text.
static uint32_t id_of(PprofReader *reader, const Pprof__Label *label)
{
	int64_t id = label->num ?: g_ascii_strtoll(text_of(reader, label->str), NULL, 10);

	return CLAMP(id, 0, INT32_MAX);
}

// Returns false if the label is none of a sample's facts.
static bool read_fact(PprofReader *reader, const Pprof__Label *label, const char *key,
		      FactValues *facts)
{
	for (int i = 0; i < FACT_COUNT; i++) {
		const Fact *fact = &sample_facts[i];
		if (!(fact->flags & FACT_IN_PPROF) || strcmp(key, fact->name) != 0 ||
		    fact->type != (label->str ? FACT_STRING : FACT_NUMBER))
			continue;
		facts->values[i] = label->str ? string_of(reader, label->str) :
						(uint64_t)label->num;
		return true;
	}
	return false;
}

static void read_labels(PprofReader *reader, const Pprof__Sample *in, Sample *sample)
{
	Thread thread = {};
	FactValues facts = {};

	for (size_t i = 0; i < in->n_label; i++) {
		const Pprof__Label *label = in->label[i];
		const char *key = text_of(reader, label->key);
		int index = find_name(label_names, LABEL_COUNT, key);
		if (index >= LABEL_STRINGS)
			*(index == LABEL_PID ? &thread.pid : &thread.tid) = id_of(reader, label);
		else if (index >= 0)
			thread.labels[index] = string_of(reader, label->str);
		else if (read_fact(reader, label, key, &facts))
			continue;
		else if (!strcmp(key, "idle") && idle_flag(text_of(reader, label->str)))
			sample->flags |= idle_flag(text_of(reader, label->str));
		else if (label->str && strcmp(key, "state") != 0 && strcmp(key, "context") != 0)
			reader->other_label = string_of(reader, label->key);
	}
	if (!thread.labels[LABEL_COMM] && !thread.tid)
		thread.labels[LABEL_COMM] = dict_add_string(reader->import->profile->dict,
							    UNKNOWN_PROCESS);
	sample_set_facts(sample, &facts);
	sample->thread = import_thread(reader->import, thread);
}

// A heap profile's objects are estimates, from one sample in each period of bytes.
static uint32_t count_of(PprofReader *reader, const Pprof__Sample *in, size_t column)
{
	size_t counter = reader->columns[column].counter;
	int64_t count = counter == NO_COLUMN ? 1 : in->value[counter];

	if (counter != NO_COLUMN && counter + 1 < in->n_value && reader->in->period > 0 &&
	    !strcmp(reader->columns[counter + 1].metric.unit, UNIT_BYTES))
		count = MIN(count, in->value[counter + 1] / reader->in->period);
	return CLAMP(count, 1, UINT32_MAX);
}

static bool add_value(PprofReader *reader, const Pprof__Sample *in, size_t index, Sample sample,
		      GError **err)
{
	const ValueColumn *column = &reader->columns[index];
	uint64_t period_ns = reader->import->profile->period_ns;

	if (!column->factor)
		return true;
	if (__builtin_mul_overflow(in->value[index], column->factor, &sample.weight))
		sample.weight = UINT64_MAX;
	sample.kind = pprof_kind_of(reader, in, column->metric.id);
	sample.metric = sample.kind == SAMPLE_EXTRA ? column->metric.id : 0;
	sample.count = count_of(reader, in, index);
	// Waits longer than the period are measured, not sampled.
	uint64_t each_ns = sample.weight / sample.count;
	if (sample.kind != SAMPLE_CPU && period_ns)
		each_ns = MIN(each_ns, period_ns);
	if (sample.kind <= SAMPLE_BLOCKED)
		sample.noise_us = (uint32_t)MIN((double)each_ns * sqrt(sample.count) / MICROSECOND,
						UINT32_MAX);
	return !sample.weight || import_sample(reader->import, sample, err);
}

static bool read_sample(PprofReader *reader, const Pprof__Sample *in, GError **err)
{
	Sample sample = { .flags = SAMPLE_SUM };
	GArray *calls = reader->import->calls;
	size_t depth = 0;

	for (size_t i = 0; i < in->n_location_id && depth <= MAX_IMPORT_DEPTH; i++) {
		const GArray *frames = g_hash_table_lookup(reader->locations,
							   ID(in->location_id[i]));
		for (guint at = 0; at < frames->len; at++, depth++)
			*array_slot(calls, uint32_t, depth) = g_array_index(frames, uint32_t, at);
	}
	read_labels(reader, in, &sample);
	if (!import_calls(reader->import, (uint32_t *)calls->data, depth, &sample, err))
		return false;
	for (size_t i = 0; i < in->n_value; i++)
		if (!add_value(reader, in, i, sample, err))
			return false;
	return true;
}

// pprof takes any numbers here, and some profilers write the end for the duration.
static Span read_window(const Pprof__Profile *in, Profile *profile)
{
	int64_t start_ns = in->time_nanos, length_ns = in->duration_nanos;

	if (start_ns < 0 || start_ns >= MAX_IMPORT_TIME_NS - (int64_t)MAX_IMPORT_TOTAL)
		start_ns = 0;
	if (start_ns >= FIRST_DATE_NS && length_ns >= start_ns)
		length_ns -= start_ns;
	if (length_ns < 0 || length_ns >= (int64_t)MAX_IMPORT_TOTAL)
		length_ns = 0;
	if (start_ns != in->time_nanos || (!length_ns && in->duration_nanos))
		profile_note(profile, "The file's %s is impossible, and is taken as unknown.",
			     start_ns != in->time_nanos ? "date" : "duration");
	return (Span){ start_ns, start_ns + length_ns };
}

static void read_header(PprofReader *reader)
{
	const Pprof__Profile *in = reader->in;
	Profile *profile = reader->import->profile;
	uint64_t factor;

	profile->window = read_window(in, profile);
	if (in->period_type && in->period > 1 &&
	    !strcmp(pprof_base_unit(text_of(reader, in->period_type->unit), &factor),
		    UNIT_NANOSECONDS))
		profile->period_ns = MIN((unsigned __int128)in->period * factor, HOUR);
	for (size_t i = 0; i < MIN(in->n_comment, MAX_METRICS); i++) {
		const char *comment = text_of(reader, in->comment[i]);
		g_autofree char *shorter = text_bounded(comment, strlen(comment),
							MAX_COMMENT_BYTES);
		if (*comment && !g_str_has_prefix(comment, OTHER_METRICS_NOTE))
			profile_note(profile, "%s", shorter);
	}
}

static bool read_profile(Import *import, const Pprof__Profile *in, GError **err)
{
	g_auto(PprofReader) reader = { import,
				       in,
				       g_new0(uint32_t, in->n_string_table),
				       g_new0(uint32_t, in->n_string_table),
				       idmap_new(NULL),
				       idmap_new(g_free),
				       idmap_new((GDestroyNotify)g_array_unref) };

	read_header(&reader);
	if (!index_tables(&reader, err) || !check_samples(&reader, err) ||
	    !pprof_list_metrics(&reader, err))
		return false;
	for (size_t i = 0; i < in->n_sample; i++)
		if (!read_sample(&reader, in->sample[i], err))
			return false;
	if (reader.other_label)
		profile_note(import->profile,
			     "Labels of the program's own, such as %.100s, are not kept.",
			     dict_string(import->profile->dict, reader.other_label));
	return !reader.has_bad_string || damaged(&reader, err, "it lacks a string that it names");
}

// Two bytes can unpack to a hundred.
static void *allocate(void *context, size_t size)
{
	enum { OVERHEAD = 16 };
	int64_t *room = context;

	return (*room -= (int64_t)size + OVERHEAD) < 0 ? NULL : g_malloc(MAX(size, 1));
}

static void release(void *context, void *memory)
{
	g_free(memory);
}

static bool read_input(Import *import, const ImportInput *input, GError **err)
{
	int64_t room = (int64_t)import->limits.decoded_bytes;
	ProtobufCAllocator allocator = { allocate, release, &room };
	Pprof__Profile *in = pprof__profile__unpack(&allocator, input->size,
						    (const uint8_t *)input->bytes);

	if (!in)
		return room < 0 &&
		       import_fail(
			       import, err,
			       "reading it takes more than %u MiB of memory, the limit; profile a shorter time",
			       (unsigned)(import->limits.decoded_bytes >> 20));
	bool is_pprof = in->n_string_table && !*in->string_table[0];
	bool good = is_pprof &&
		    (in->n_sample_type ?
			     read_profile(import, in, err) :
			     !in->n_sample &&
				     import_fail(import, err,
						 "it holds no samples; profile for longer"));
	pprof__profile__free_unpacked(in, &allocator);
	return good;
}

// pprof always holds a zero byte, the length of its first string, and so is never text.
static bool is_binary(const ImportInput *input)
{
	return !input->text;
}

static GBytes *write_query(Profile *profile, const Query *query)
{
	return pprof_write(profile, query->metric, profile->notes);
}

const Format pprof_format = {
	.name = "pprof",
	.description = "pprof",
	.detect = is_binary,
	.read = read_input,
	.title = "pprof",
	.media_type = BINARY_MEDIA_TYPE,
	.extension = ".pb.gz",
	.write = write_query,
	.is_binary = true,
};
