// Each thread has a track of its inferred calls, and one of its states, where arrows begin and end.
#include "formats/format.h"

#include "analysis/runs.h"
#include "base/text.h"
#include "formats/json_text.h"

#include <inttypes.h>

// Viewers slow down beyond this, and a daemon must not fill its memory.
#define MAX_SLICES 400000
#define MAX_ARROWS 50000
#define MAX_NAME_WIDTH 200
// Above any real thread's id, and leaves that readable.
#define STATE_TRACKS 1000000000u
#define RUNNING SAMPLE_CPU

typedef struct {
	Span span;
	uint32_t track;
	uint32_t node;	  // for a call
	uint32_t syscall; // for a wait
	uint32_t kind;	  // for a state
	uint64_t seen_ns; // for a call: the conservative estimate
	bool is_idle;	  // for a wait
} Slice;

typedef struct {
	uint32_t pid, tid;
} Owner;

typedef struct {
	const Tree *tree;
	const Profile *profile;
	GString *out;
	GArray *slices;
	int64_t shortest_ns; // that a slice must last to be kept
	Intern owners;	     // Owner. Twice an index is the track of calls, and the next of states.
	GHashTable *processes;
	uint64_t arrows;
	Metric metric;
	bool show_idle;
	GArray *blanks; // Slice, by track and time: the states that are not drawn
} Writer;

static void append_time(GString *out, const char *key, int64_t ns)
{
	ns = MAX(ns, 0);
	g_string_append_printf(out, ",\"%s\":%" PRId64 ".%03d", key, (int64_t)(ns / MICROSECOND),
			       (int)(ns % MICROSECOND));
}

// A viewer adds up the slices of one name, so a shortened one ends in a hash of the whole.
static char *slice_name(const char *name)
{
	g_autofree char *shorter = text_safe(name, MAX_NAME_WIDTH);

	if (g_utf8_strlen(name, -1) <= MAX_NAME_WIDTH)
		return g_steal_pointer(&shorter);
	return g_strdup_printf("%s #%08x", shorter, g_str_hash(name));
}

static GString *begin_event(Writer *writer, char phase, const char *category, const char *name,
			    uint32_t track)
{
	const Owner *owner = intern_get(&writer->owners, track / 2);
	g_autofree char *shorter = slice_name(name);

	g_string_append_printf(json_next_item(writer->out),
			       "\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u,\"name\":",
			       phase, category, owner->pid, owner->tid + track % 2 * STATE_TRACKS);
	json_append_string(writer->out, shorter);
	return writer->out;
}

static void write_name(Writer *writer, const char *what, uint32_t track, const char *name)
{
	GString *out = begin_event(writer, 'M', "__metadata", what, track);

	json_append_string(g_string_append(out, ",\"ts\":0,\"args\":{\"name\":"), name);
	g_string_append(out, "}}");
}

// The states stand right above the calls.
static void write_track(Writer *writer, uint32_t track, const char *name)
{
	g_autofree char *title = g_strconcat(name, track % 2 ? " (state)" : "", NULL);

	write_name(writer, "thread_name", track, title);
	g_string_append_printf(begin_event(writer, 'M', "__metadata", "thread_sort_index", track),
			       ",\"ts\":0,\"args\":{\"sort_index\":%u}}", track ^ 1);
}

// Returns its track of calls. The first names that it is given stay.
static uint32_t find_tracks(Writer *writer, Owner owner, uint32_t process, uint32_t thread)
{
	const Dict *dict = writer->profile->dict;
	uint32_t known = writer->owners.count;

	owner.pid = owner.pid ?: owner.tid;
	uint32_t track = 2 * intern_add(&writer->owners, &owner);
	if (track / 2 < known)
		return track;
	if (g_hash_table_add(writer->processes, ID(owner.pid)))
		write_name(writer, "process_name", track, dict_string(dict, process));
	write_track(writer, track, dict_string(dict, thread));
	write_track(writer, track + 1, dict_string(dict, thread));
	return track;
}

// 0 for the idle CPUs, which are not a thread.
static uint32_t tracks_of(Writer *writer, uint32_t index)
{
	const Thread *thread = dict_thread(writer->profile->dict, index);

	if (!thread->id || !thread->tid || thread->flags & THREAD_MERGED)
		return 0;
	return find_tracks(writer, (Owner){ thread->pid, thread->tid }, thread->labels[LABEL_COMM],
			   thread->labels[LABEL_THREAD]);
}

// Threads go by their latest names, so that a process does not keep its parent's.
static void name_threads(Writer *writer)
{
	const GArray *samples = writer->profile->samples;

	for (guint i = samples->len; i-- > 0;)
		tracks_of(writer, g_array_index(samples, Sample, i).thread);
}

// A caller lasts at least as long as its callees, so no call that is kept loses its caller.
static void add_slice(Writer *writer, Slice slice)
{
	slice.span = span_clip(slice.span, writer->profile->window);
	if (slice.track > 1 && span_length(slice.span) >= writer->shortest_ns)
		g_array_append_val(writer->slices, slice);
	while (writer->slices->len > MAX_SLICES) {
		guint kept = 0;
		writer->shortest_ns *= 2;
		Slice *all = (Slice *)writer->slices->data;
		for (guint i = 0; i < writer->slices->len; i++)
			if (span_length(all[i].span) >= writer->shortest_ns)
				all[kept++] = all[i];
		g_array_set_size(writer->slices, kept);
	}
}

static void add_state(Writer *writer, Slice state)
{
	Sample like = { .kind = state.kind, .syscall = state.syscall };

	if (metric_counts(writer->metric, &like) && (writer->show_idle || !state.is_idle))
		add_slice(writer, state);
	else if (span_length(state.span))
		g_array_append_val(writer->blanks, state);
}

// The index of the first that does not end before this time on this track.
static guint first_blank(const GArray *blanks, uint32_t track, int64_t time_ns)
{
	guint low = 0, high = blanks->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;
		const Slice *blank = &g_array_index(blanks, Slice, middle);
		if ((COMPARE(blank->track, track) ?: COMPARE(blank->span.end_ns, time_ns)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// In pieces, if it goes on through states that are not drawn.
static void add_call(void *context, uint32_t node, const Run *run)
{
	Writer *writer = context;

	if (run->flags & RUN_SUM)
		return;
	Slice rest = { { run->start_ns, run->start_ns + (int64_t)run->ns[AGGRESSIVE] },
		       tracks_of(writer, run->thread),
		       node,
		       .seen_ns = run->ns[CONSERVATIVE] };
	for (guint i = first_blank(writer->blanks, rest.track + 1, run->start_ns);
	     i < writer->blanks->len; i++) {
		const Slice *blank = &g_array_index(writer->blanks, Slice, i);
		if (blank->track != rest.track + 1 || blank->span.start_ns >= rest.span.end_ns)
			break;
		Slice piece = rest;
		piece.span.end_ns = blank->span.start_ns;
		add_slice(writer, piece);
		rest.span.start_ns = blank->span.end_ns;
	}
	add_slice(writer, rest);
}

static bool crosses_gap(const Profile *profile, Span span)
{
	array_each(const Span, gap, profile->gaps)
		if (span_length(span_clip(*gap, span)))
			return true;
	return false;
}

// Longer first, so that a caller comes before its callees.
static int by_track_and_time(const void *left, const void *right)
{
	const Slice *a = left, *b = right;
	return COMPARE(a->track, b->track)			   ?:
		       COMPARE(a->span.start_ns, b->span.start_ns) ?:
		       COMPARE(b->span.end_ns, a->span.end_ns)	   ?:
								     COMPARE(a->node, b->node);
}

// The exact waits. Any other sample only shows that the thread was awake at that moment.
static GArray *sorted_states(Writer *writer)
{
	GArray *states = array_new(Slice);

	array_each(const Sample, sample, writer->profile->samples) {
		bool is_exact = sample->flags & SAMPLE_SPAN;
		Slice slice = { { sample->time_ns, sample_end(sample) },
				tracks_of(writer, sample->thread) + 1,
				.syscall = is_exact ? sample->syscall : 0,
				.kind = is_exact ? sample->kind : RUNNING,
				.is_idle = is_exact && sample->flags & SAMPLE_IDLE };
		if (!(sample->flags & (SAMPLE_SUM | SAMPLE_LOST)))
			g_array_append_val(states, slice);
	}
	g_array_sort(states, by_track_and_time);
	return states;
}

// Between its waits a thread ran, except in a rollup, which keeps only the longest of them.
static void add_states(Writer *writer)
{
	g_autoptr(GArray) states = sorted_states(writer);
	Slice open = {};

	g_array_append_vals(states, &open, 1);
	array_each(Slice, next, states) {
		Slice between = { { open.span.end_ns, next->span.start_ns }, open.track };
		bool touches = next->track == open.track && !writer->profile->resolution_ns &&
			       !crosses_gap(writer->profile, between.span);
		if (touches && open.kind == RUNNING)
			open.span.end_ns = MAX(open.span.end_ns, next->span.start_ns);
		else if (touches && next->kind == RUNNING)
			next->span.start_ns = open.span.end_ns;
		else if (touches)
			add_state(writer, between);

		if (next->track == open.track && next->kind == open.kind &&
		    next->syscall == open.syscall && next->is_idle == open.is_idle &&
		    next->span.start_ns <= open.span.end_ns) {
			open.span.end_ns = MAX(open.span.end_ns, next->span.end_ns);
		} else if (next->track != open.track || next->span.end_ns > open.span.end_ns) {
			add_state(writer, open);
			open = *next;
		}
	}
}

static void write_call_details(Writer *writer, const Slice *slice, const Frame *frame)
{
	g_string_append_printf(writer->out, "\"conservative_ns\":%" PRId64,
			       MIN((int64_t)slice->seen_ns, span_length(slice->span)));
	if (frame->file)
		json_append_string(g_string_append(writer->out, ",\"file\":"),
				   dict_string(writer->profile->dict, frame->file));
	if (frame->line)
		g_string_append_printf(writer->out, ",\"line\":%u", frame->line);
}

static void write_slice(Writer *writer, const Slice *slice)
{
	const Dict *dict = writer->profile->dict;
	const Frame *frame = tree_frame(writer->tree, slice->node);
	bool is_state = slice->track % 2;
	GString *out = begin_event(writer, 'X',
				   is_state		       ? "state" :
				   frame->flags & FRAME_KERNEL ? "kernel" :
								 "call",
				   is_state ? state_names[MIN(slice->kind, STATE_BLOCKED)] :
					      dict_string(dict, frame->function),
				   slice->track);

	append_time(out, "ts", slice->span.start_ns - writer->profile->window.start_ns);
	append_time(out, "dur", span_length(slice->span));
	g_string_append(out, ",\"args\":{");
	if (!is_state)
		write_call_details(writer, slice, frame);
	else if (slice->syscall)
		json_append_string(g_string_append(out, "\"syscall\":"),
				   dict_string(dict, slice->syscall));
	g_string_append(out, "}}");
}

// Slices must nest. One from a stack without its root can outlast the call around it.
static void write_slices(Writer *writer)
{
	g_autoptr(GPtrArray) around = g_ptr_array_new();

	g_array_sort(writer->slices, by_track_and_time);
	array_each(Slice, slice, writer->slices) {
		for (; around->len; g_ptr_array_remove_index(around, around->len - 1)) {
			const Slice *outer = around->pdata[around->len - 1];
			if (outer->track == slice->track &&
			    outer->span.end_ns > slice->span.start_ns) {
				slice->span = span_clip(slice->span, outer->span);
				break;
			}
		}
		g_ptr_array_add(around, slice);
		write_slice(writer, slice);
	}
}

// An arrow's end holds on to a slice, so each gets an empty one of its own.
static void write_arrow_end(Writer *writer, char phase, const char *kind, const char *name,
			    uint32_t track, int64_t time_ns)
{
	GString *out = begin_event(writer, 'X', kind, name, track);

	append_time(out, "ts", time_ns - writer->profile->window.start_ns);
	g_string_append(out, ",\"dur\":0,\"args\":{}}");
	append_time(begin_event(writer, phase, kind, kind, track), "ts",
		    time_ns - writer->profile->window.start_ns);
	g_string_append_printf(out, ",\"id\":%" PRIu64 "%s}", writer->arrows,
			       phase == 'f' ? ",\"bp\":\"e\"" : "");
}

static void write_arrow(Writer *writer, const Sample *sample)
{
	const SamplePeer *peer = &sample->peer;
	bool is_spawn = sample->kind == SAMPLE_SPAWN;
	bool is_wake = sample->kind == SAMPLE_BLOCKED && sample->flags & SAMPLE_SPAN &&
		       !(sample->flags & (SAMPLE_OPEN | SAMPLE_BY_INTERRUPT));
	uint32_t own = tracks_of(writer, sample->thread);

	if ((!is_spawn && !is_wake) || sample->flags & SAMPLE_SUM || !peer->tid || !own ||
	    ++writer->arrows > MAX_ARROWS)
		return;
	uint32_t other = find_tracks(writer, (Owner){ peer->pid, peer->tid }, peer->name,
				     peer->name);
	const char *kind = is_spawn ? "spawn" : "wake-up";
	write_arrow_end(writer, 's', kind, is_spawn ? "starts" : "wakes",
			(is_spawn ? own : other) + 1, sample_end(sample));
	write_arrow_end(writer, 'f', kind, is_spawn ? "is started" : "is woken",
			(is_spawn ? other : own) + 1, sample_end(sample));
}

static void add_notes(const Writer *writer, Profile *profile)
{
	uint32_t threshold_us = 0;

	array_each(const Sample, sample, profile->samples)
		if (sample->kind == SAMPLE_BLOCKED && !(sample->flags & SAMPLE_SPAN))
			threshold_us = MAX(threshold_us, sample->threshold_us);
	if (threshold_us && !profile->resolution_ns)
		profile_note(profile,
			     "Waits shorter than %s were only sampled, and are drawn as running.",
			     text_duration(threshold_us * (int64_t)MICROSECOND).s);
	if (writer->shortest_ns > 1)
		profile_note(
			profile,
			"Calls and states shorter than %s are left out; select fewer threads, or a shorter window.",
			text_duration(writer->shortest_ns).s);
	if (writer->arrows > MAX_ARROWS)
		profile_note(profile, "Only %s of %s arrows are drawn; choose a shorter window.",
			     text_count(MAX_ARROWS).s, text_count(writer->arrows).s);
}

static GBytes *finish(GString *out, const Profile *profile)
{
	g_string_append_printf(
		out, "],\n\"displayTimeUnit\":\"ms\",\"otherData\":{\"start\":\"%s\",\"notes\":[",
		text_instant(profile->window.start_ns).s);
	for (guint i = 0; i < profile->notes->len; i++)
		json_append_string(json_next_item(out), profile->notes->pdata[i]);
	return g_string_free_to_bytes(g_string_append(out, "]}}\n"));
}

// Its tracks are empty while a thread's time does not count for the metric; a metric that is not a
// time gets all of it. It needs the waits that it leaves out, or it would draw them as running.
static GBytes *trace_write(Profile *profile, const Query *query)
{
	Metric metric = query->metric;
	bool show_idle = !query->no_idle;
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, true);
	g_autoptr(GArray) slices = array_new(Slice);
	g_autoptr(GArray) blanks = array_new(Slice);
	g_autoptr(GHashTable) processes = idmap_new(NULL);
	Writer writer = { tree,
			  profile,
			  g_string_new("{\"traceEvents\":["),
			  slices,
			  1,
			  .processes = processes,
			  .metric = metric < METRIC_SPAWN ? metric : METRIC_WALL,
			  .show_idle = show_idle,
			  .blanks = blanks };

	intern_init(&writer.owners, sizeof(Owner));
	name_threads(&writer);
	if (profile_offers(profile, METRIC_BLOCKED))
		add_states(&writer);
	runs_each(tree, add_call, &writer);
	write_slices(&writer);
	array_each(const Sample, sample, profile->samples)
		write_arrow(&writer, sample);
	intern_clear(&writer.owners);
	add_notes(&writer, profile);
	return finish(writer.out, profile);
}

const Format trace_format = {
	.name = "trace",
	.title = "Perfetto trace",
	.media_type = "application/json",
	.extension = ".trace.json",
	.write = trace_write,
	.handles_idle = true,
	.needs_runs = true,
};
