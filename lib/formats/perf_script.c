// The text of `perf script`. Each event becomes a metric, and each sample weighs its period.
#include "formats/perf_events.h"
#include "formats/perf_layout.h"
#include "formats/perf_waits.h"

#include "base/text.h"

#include <string.h>

#define KERNEL_ADDRESSES 0xffff800000000000

typedef struct {
	Import *import;
	PerfWaits *waits;
	PerfEvents *events;
	GString *scratch;
	PerfLayout layout;
	uint64_t lost;

	// The sample that is being read.
	bool is_open, has_chain;
	bool is_in_chain; // the last line was one of its frames, as perf indents them
	bool has_ended;	  // a line has ended its frames
	PerfHeader header;
	size_t header_line;
	const char *header_text;
	GArray *frames;
} Reader;

// Borrowed until the next call.
static const char *copy_piece(Reader *reader, Piece piece)
{
	return g_string_append_len(g_string_truncate(reader->scratch, 0), piece.text ?: "",
				   (gssize)piece.length)
		->str;
}

static uint32_t add_piece(Reader *reader, Piece piece)
{
	return import_text(reader->import, copy_piece(reader, piece));
}

static const char *piece_text(Reader *reader, Piece piece)
{
	return dict_string(reader->import->profile->dict, add_piece(reader, piece));
}

static bool find_metric(Reader *reader, Sample *sample, GError **err)
{
	Metric metric;

	if (!perf_events_find(reader->events, add_piece(reader, reader->header.event),
			      reader->header.columns & PERF_PERIOD, &metric, err))
		return false;
	sample->kind = metric == METRIC_CPU ? SAMPLE_CPU : SAMPLE_EXTRA;
	sample->metric = metric == METRIC_CPU ? 0 : metric;
	return true;
}

static void see_time(Profile *profile, int64_t time_ns)
{
	Span moment = { time_ns, time_ns + 1 };

	profile->window = profile->window.end_ns ? span_join(profile->window, moment) : moment;
}

// perf names no file for an inlined call: it is that of the frame around it.
static void complete_frames(GArray *frames)
{
	Frame *all = (Frame *)frames->data;

	for (guint i = frames->len; i-- > 1;)
		if (all[i - 1].flags & FRAME_INLINED && !all[i - 1].module)
			all[i - 1].module = all[i].module;
}

static bool add_sample(Reader *reader, GError **err)
{
	Import *import = reader->import;
	const PerfHeader *header = &reader->header;
	uint32_t comm = reader->layout.columns & (PERF_COMM | PERF_TID) || header->comm.length ?
				add_piece(reader, header->comm) :
				import_text(import, UNKNOWN_PROCESS);
	Thread thread = { .pid = header->pid,
			  .tid = header->tid,
			  .labels = { [LABEL_COMM] = comm, [LABEL_THREAD] = comm } };
	Sample sample = { header->time_ns, header->columns & PERF_PERIOD ? header->period : 1,
			  .thread = import_thread(import, thread), .cpu = header->cpu };

	complete_frames(reader->frames);
	if (!find_metric(reader, &sample, err) ||
	    !import_stack(import, reader->frames, &sample, err))
		return false;
	if (sample.kind == SAMPLE_CPU && sample.weight < MAX_IMPORT_TOTAL)
		import->profile->period_ns = sample.weight;
	if (header->time_ns < 0) {
		sample.flags |= SAMPLE_SUM;
		sample.count = 1;
		sample.noise_us = MIN(sample.weight / MICROSECOND, UINT32_MAX);
	} else {
		see_time(import->profile, header->time_ns);
		perf_waits_see(reader->waits, &sample, piece_text(reader, header->event),
			       header->rest);
	}
	return import_sample(import, sample, err);
}

// A failure is the fault of the sample's own line, not of the one after it.
static bool close_sample(Reader *reader, GError **err)
{
	Import *import = reader->import;
	size_t line = import->line;
	const char *raw = import->raw;

	if (!reader->is_open)
		return true;
	reader->is_open = false;
	import->line = reader->header_line;
	import->raw = reader->header_text;
	bool good = add_sample(reader, err);
	import->line = line;
	import->raw = raw;
	return good;
}

// Frames without names stand together under their file's.
static void add_frame(Reader *reader, const PerfFrame *in)
{
	const char *path = piece_text(reader, in->module), *name = copy_piece(reader, in->symbol);
	bool has_path = *path && strcmp(path, UNKNOWN_FUNCTION) != 0;
	Frame frame = { .module = has_path ? import_module(reader->import, path, NULL) : 0 };

	frame.flags |= in->is_inlined ? FRAME_INLINED : 0;
	frame.flags |= in->address >= KERNEL_ADDRESSES || module_is_kernel(path) ? FRAME_KERNEL : 0;
	if (g_str_has_prefix(path, "/tmp/perf-") ||
	    g_str_has_prefix(text_basename(path), "jitted-"))
		frame.flags |= FRAME_MANAGED;
	if (!*name || !strcmp(name, UNKNOWN_FUNCTION)) {
		frame.flags |= FRAME_UNNAMED;
		g_string_printf(reader->scratch, *path == '[' ? "%s" : "[%s]", text_basename(path));
		name = has_path ? reader->scratch->str : UNKNOWN_FUNCTION;
	}
	frame.function = import_function(reader->import, name);
	g_array_append_val(reader->frames, frame);
}

// Lines about things other than samples, from the --show options.
static void see_record(Reader *reader, const PerfHeader *header, const char *record)
{
	const char *lost = g_str_has_prefix(record, "LOST") ? strrchr(record, ' ') : NULL;

	if (g_str_has_prefix(record, "SWITCH IN") || g_str_has_prefix(record, "SWITCH_CPU_WIDE IN"))
		perf_waits_resume(reader->waits, header->tid, header->time_ns);
	if (g_str_has_prefix(record, "SWITCH") && header->time_ns >= 0)
		see_time(reader->import->profile, header->time_ns);
	if (lost)
		reader->lost += g_ascii_strtoull(lost, NULL, 10);
}

static bool open_sample(Reader *reader, const PerfHeader *header, GError **err)
{
	const char *rest = header->rest + strspn(header->rest, " ");
	PerfFrame frame;

	if (!close_sample(reader, err))
		return false;
	if (!header->event.length && g_str_has_prefix(rest, PERF_RECORD_PREFIX))
		return see_record(reader, header, rest + strlen(PERF_RECORD_PREFIX)), true;
	reader->is_open = true;
	reader->has_chain = reader->has_ended = false;
	reader->header = *header;
	reader->header_line = reader->import->line;
	reader->header_text = reader->import->raw;
	g_array_set_size(reader->frames, 0);
	if (perf_header_frame(header, &frame))
		add_frame(reader, &frame);
	return true;
}

static void set_place(Reader *reader, const PerfPlace *place)
{
	Frame *frame = &g_array_index(reader->frames, Frame, reader->frames->len - 1);

	frame->file = add_piece(reader, place->file);
	frame->line = place->line;
	frame->flags |= place->is_inlined ? FRAME_INLINED : 0;
}

static bool read_frame(Reader *reader, const PerfFrame *frame, GError **err)
{
	// The header of a thread without a name can be blank.
	bool has_no_header = !(reader->layout.columns & ~PERF_COMM) &&
			     (!reader->is_open || reader->has_ended);

	if (has_no_header &&
	    !open_sample(reader, &(PerfHeader){ .cpu = CPU_UNKNOWN, .time_ns = -1, .rest = "" },
			 err))
		return false;
	if (!reader->is_open)
		return import_fail(reader->import, err,
				   "this frame belongs to no sample; is the file's start cut off?");
	if (!reader->has_chain)
		g_array_set_size(reader->frames, 0);
	reader->has_chain = true;
	add_frame(reader, frame);
	return reader->frames->len <= MAX_IMPORT_DEPTH || close_sample(reader, err);
}

// A file's name can begin like an address, but perf indents it by only two spaces.
static bool read_place(Reader *reader, const char *line, bool is_frame)
{
	PerfPlace place;

	if (*line != ' ' || !reader->is_open || !reader->frames->len ||
	    !perf_parse_place(line, &place) ||
	    (is_frame && (strspn(line, " ") != 2 || !place.line)))
		return false;
	set_place(reader, &place);
	return true;
}

// Frames begin with a tab, unless an editor has replaced it. The line after the last one is blank,
// or has the columns that perf prints after a call chain.
static bool read_line(Reader *reader, const char *line, GError **err)
{
	bool was_in_chain = reader->is_in_chain, is_between = !reader->is_open || reader->has_ended;
	PerfHeader header;
	PerfFrame frame;

	reader->is_in_chain = false;
	if (perf_is_comment(&reader->layout, line))
		return reader->has_ended |= !*line, true;
	bool is_frame = perf_parse_frame(line, &frame);
	if (is_frame && *line == '\t')
		return reader->is_in_chain = true, read_frame(reader, &frame, err);
	if (perf_layout_header(&reader->layout, line, is_between, &header))
		return open_sample(reader, &header, err);
	bool is_indented = strspn(line, " ") == 2;
	if ((!was_in_chain || is_indented) && read_place(reader, line, is_frame))
		return reader->is_in_chain = was_in_chain, true;
	bool follows_header = !is_between && reader->import->line == reader->header_line + 1;
	if ((was_in_chain || (follows_header && reader->layout.has_chains)) &&
	    perf_is_trailer(line))
		return reader->has_ended = true, true;
	if (is_frame)
		return read_frame(reader, &frame, err);
	return read_place(reader, line, false) ||
	       import_fail(
		       reader->import, err,
		       "this is neither a sample of `perf script`, nor a frame, nor a source line; remove it, or run perf script again without its standard error");
}

// The time of whole threads if there are waits; otherwise the clock, or else the first event.
static bool choose_default(Import *import, bool has_waits, GError **err)
{
	bool has_cpu = profile_lists(import->profile, METRIC_CPU);
	MetricInfo info = g_array_index(import->profile->metrics, MetricInfo, 0);

	if (has_waits || has_cpu)
		info = metric_info(!has_waits ? "cpu" :
				   has_cpu    ? "wall" :
						"offcpu",
				   UNIT_NANOSECONDS);
	info.is_default = true;
	return import_metric(import, &info, err);
}

static bool read_input(Import *import, const ImportInput *input, GError **err)
{
	char *text = input->text;
	g_autoptr(PerfWaits) waits = perf_waits_new(import);
	g_autoptr(PerfEvents) events = perf_events_new(import);
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autoptr(GArray) frames = array_new(Frame);
	Reader reader = {
		import, waits, events, scratch, perf_layout_find(text), .frames = frames
	};
	bool has_waits;

	for (const char *line; (line = import_line(import, &text));)
		if (!read_line(&reader, line, err))
			return false;
	if (!close_sample(&reader, err))
		return false;
	if (!import->profile->samples->len)
		return import_fail(import, err, "it holds no samples; record for longer");
	if (span_length(import->profile->window) >= (int64_t)MAX_IMPORT_TOTAL)
		return import_fail(import, err,
				   "its times are years apart; import each recording alone");
	if (reader.lost)
		profile_note(import->profile,
			     "perf lost %s events; record with a larger --mmap-pages.",
			     text_count(reader.lost).s);
	return perf_waits_finish(waits, &has_waits, err) && choose_default(import, has_waits, err);
}

static bool detect(const ImportInput *input)
{
	return input->text && is_perf_script(input->text);
}

const Format perf_format = {
	.name = "perf",
	.description = "the text of `perf script`",
	.detect = detect,
	.read = read_input,
};
