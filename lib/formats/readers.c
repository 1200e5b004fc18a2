#include "formats/readers.h"

#include "base/text.h"

#include <string.h>

#define QUOTED_BYTES 400
#define QUOTED_WIDTH 60

Import import_begin(const char *name)
{
	return (Import){ profile_new(),
			 name,
			 .demangled = idmap_new(NULL),
			 .limits = import_limits(),
			 .first_paths = array_new(ImportPath),
			 .more_paths = idmap_new(g_free),
			 .calls = array_new(uint32_t) };
}

void import_clear(Import *import)
{
	g_clear_pointer(&import->profile, profile_free);
	g_hash_table_unref(import->demangled);
	g_array_unref(import->first_paths);
	g_hash_table_unref(import->more_paths);
	g_array_unref(import->calls);
}

void import_set_error(const Import *import, GError **err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *cause = g_strdup_vprintf(format, args);
	va_end(args);
	if (!import->line) {
		g_set_error(err, DWELL_ERROR, ERROR_FAILED, "%s: %s", import->name, cause);
		return;
	}
	g_autofree char *start = g_strndup(import->raw, QUOTED_BYTES);
	g_autofree char *quoted = text_safe(g_strchug(start), QUOTED_WIDTH);
	g_set_error(
		err, DWELL_ERROR, ERROR_FAILED, "%s, line %zu (\"%s\"): %s%s", import->name,
		import->line, quoted, cause,
		strstr(import->raw, NO_BREAK_SPACE) ?
			"; the line has a no-break space (U+00A0), as text from a web page does, so replace those with plain ones" :
			"");
}

char *import_line(Import *import, char **text)
{
	char *line = strsep(text, "\n");

	import->line = line ? import->line + 1 : 0;
	import->raw = line;
	return line ? g_strchomp(line) : NULL;
}

bool import_metric(Import *import, const MetricInfo *info, GError **err)
{
	g_autoptr(GError) error = NULL;

	return profile_add_metric(import->profile, info, &error) ||
	       import_fail(import, err, "%s", error->message);
}

MetricInfo extra_metric(const char *name, const char *unit)
{
	MetricInfo info = metric_info(name, unit);
	if (info.id >= METRIC_COUNT)
		return info;

	g_autofree char *longer = g_strconcat(info.name, "_", info.unit, NULL);
	return metric_info(longer, unit);
}

MetricInfo import_unused_metric(const Profile *profile, const char *name, const char *unit)
{
	MetricInfo info = extra_metric(name, unit);

	for (int number = 2; profile_lists(profile, info.id); number++) {
		g_autofree char *numbered = g_strdup_printf("%s_%d", name, number);
		info = extra_metric(numbered, unit);
	}
	return info;
}

// With an exec_id it is never the empty entry, which stands for no thread.
uint32_t import_thread(Import *import, Thread thread)
{
	thread.id = thread.tid;
	thread.process_id = thread.pid;
	thread.exec_id = 1;
	thread.labels[LABEL_SERVICE_NAME] = thread.labels[LABEL_SERVICE_NAME] ?:
						    thread.labels[LABEL_COMM];
	return intern_add(&import->profile->dict->threads, &thread);
}

uint32_t import_module(Import *import, const char *path, const char *build_id)
{
	Dict *dict = import->profile->dict;

	return intern_add(&dict->modules, &(Module){ dict_add_string(dict, path),
						     dict_add_string(dict, build_id) });
}

// Our own exports name these.
static bool is_marker(const char *name, uint32_t *sample_flags)
{
	static const struct {
		const char *name;
		uint32_t flags;
	} markers[] = {
		{ MARKER_TRUNCATED, SAMPLE_BROKEN }, { MARKER_NO_STACK, SAMPLE_STACKLESS },
		{ MARKER_LOST, SAMPLE_STACKLESS },   { MARKER_NEW_THREAD, 0 },
		{ MARKER_SOFTIRQ, SAMPLE_SOFTIRQ },  { MARKER_QUOTA, SAMPLE_THROTTLED },
	};

	for (size_t i = 0; name[0] == '[' && i < G_N_ELEMENTS(markers); i++) {
		if (!strcmp(name, markers[i].name)) {
			*sample_flags |= markers[i].flags;
			return true;
		}
	}
	return false;
}

static bool check_limit(Import *import, uint64_t amount, uint64_t limit, const char *what,
			GError **err)
{
	return amount <= limit ||
	       import_fail(
		       import, err,
		       "it has more than %s %s, the limit for the memory here; profile a shorter time",
		       text_count(limit).s, what);
}

// Borrowed until the next call.
static ImportPath *add_path(Import *import, uint32_t process, uint32_t stack)
{
	ImportPath *path = array_slot(import->first_paths, ImportPath, stack);
	void *key = ID((uint64_t)process << 32 | stack);

	if (path->is_known && path->process != process &&
	    !(path = g_hash_table_lookup(import->more_paths, key)))
		g_hash_table_insert(import->more_paths, key, path = g_new0(ImportPath, 1));
	import->paths += !path->is_known;
	path->is_known = true;
	path->process = process;
	return path;
}

// The call tree has a node for each process and path, and most exports write each stack in full.
static void measure_stack(Import *import, const Sample *sample)
{
	const Dict *dict = import->profile->dict;
	uint32_t process = dict_thread(dict, sample->thread)->labels[LABEL_COMM];
	ImportPath *leaf = add_path(import, process, sample->stack);

	if (leaf->is_leaf)
		return;
	leaf->is_leaf = true;
	for (uint32_t at = sample->stack; at; at = dict_stack(dict, at)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, at)->frame);
		add_path(import, process, at);
		import->frames++;
		import->text_bytes += strlen(dict_string(dict, frame->function)) + 1;
	}
}

static bool check_size(Import *import, GError **err)
{
	const ImportLimits *limits = &import->limits;

	return check_limit(import, import->paths, limits->paths, "distinct call paths", err) &&
	       check_limit(import, import->frames, limits->frames, "frames in distinct stacks",
			   err) &&
	       check_limit(import, import->text_bytes, limits->text_bytes,
			   "bytes of names in distinct stacks", err) &&
	       check_limit(import, dict_bytes(import->profile->dict), limits->dict_bytes,
			   "bytes of distinct names and stacks", err);
}

uint32_t import_frame(Import *import, Frame frame)
{
	Dict *dict = import->profile->dict;
	uint32_t flags = 0;

	if (is_marker(dict_string(dict, frame.function), &flags))
		frame.flags |= FRAME_MARKER | (flags & SAMPLE_SOFTIRQ ? FRAME_KERNEL : 0);
	return intern_add_sized(&dict->frames, &frame, sizeof(frame));
}

bool import_calls(Import *import, const uint32_t *calls, size_t count, Sample *sample, GError **err)
{
	Dict *dict = import->profile->dict;

	if (count > MAX_IMPORT_DEPTH)
		return import_fail(import, err, "a stack has more than %s frames, the limit",
				   text_count(MAX_IMPORT_DEPTH).s);
	sample->stack = count ? 0 : dict_add_marker(dict, 0, MARKER_NO_STACK, 0);
	sample->flags |= count ? 0 : SAMPLE_STACKLESS;
	while (count--) {
		const Frame *frame = dict_frame(dict, calls[count]);
		if (frame->flags & FRAME_MARKER)
			is_marker(dict_string(dict, frame->function), &sample->flags);
		sample->stack = stacks_add(&dict->stacks, sample->stack, calls[count]);
	}
	measure_stack(import, sample);
	return check_size(import, err);
}

bool import_stack(Import *import, const GArray *frames, Sample *sample, GError **err)
{
	uint32_t *calls = array_grow_to(import->calls, frames->len);

	for (guint i = 0; i < frames->len; i++)
		calls[i] = import_frame(import, g_array_index(frames, Frame, i));
	return import_calls(import, calls, frames->len, sample, err);
}

bool import_sample(Import *import, Sample sample, GError **err)
{
	if (!check_limit(import, import->profile->samples->len + 1, import->limits.samples,
			 "samples", err))
		return false;
	if (sample.weight > MAX_IMPORT_TOTAL - import->total)
		return import_fail(
			import, err,
			"the values add up to more than 2^56, the limit; scale them down");
	import->total += sample.weight;
	g_array_append_val(import->profile->samples, sample);
	return true;
}

// An account without time in it says only that the thread was there.
static void list_threads(Profile *profile)
{
	g_autoptr(GArray) seen = array_new(Span);

	array_each(const Sample, sample, profile->samples) {
		Span *span = array_slot(seen, Span, sample->thread);
		Span own = { sample->time_ns, MAX(sample_end(sample), sample->time_ns + 1) };
		*span = span->end_ns ? span_join(*span, own) : own;
	}
	for (uint32_t i = 1; i < seen->len; i++) {
		Account account = { g_array_index(seen, Span, i), .thread = i };
		if (account.span.end_ns && dict_thread(profile->dict, i)->tid)
			g_array_append_val(profile->accounts, account);
	}
}

// As in a rollup, a sum is spread over the window, and no runs are inferred from it.
Profile *import_end(Import *import)
{
	Profile *profile = g_steal_pointer(&import->profile);

	profile->window.end_ns = MAX(profile->window.end_ns, profile->window.start_ns + 1);
	array_each(Sample, sample, profile->samples) {
		if (!(sample->flags & SAMPLE_SUM))
			continue;
		sample->flags |= SAMPLE_ROLLED;
		sample->time_ns = profile->window.start_ns;
		sample->waited_ns = span_length(profile->window);
		sample->cpu = CPU_UNKNOWN;
	}
	list_threads(profile);
	return profile;
}
