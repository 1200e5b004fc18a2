// outermost;...;leaf VALUE
#include "import/readers.h"

#include "source/names.h"

#include <string.h>

#define DIGITS G_CSET_DIGITS
#define BLANKS " \t"

typedef struct {
	Import *import;
	GArray *frames;
	GString *copy; // of the line, to cut up
	MetricInfo metrics[2];
	int columns;
} Reader;

// The word before end, if it is a number; otherwise NULL.
static const char *number_before(const char *line, const char *end)
{
	while (end > line && strchr(BLANKS, end[-1]))
		end--;
	const char *word = end;
	while (word > line && !strchr(BLANKS, word[-1]))
		word--;
	const char *at = word + strspn(word, DIGITS);
	if (at > word && *at == '.')
		at += 1 + strspn(at + 1, DIGITS);
	return at > word && at == end && word > line ? word : NULL;
}

// A name can begin with # too.
static bool is_skipped(const char *line, const char *end)
{
	const char *first = line + strspn(line, BLANKS);

	return first >= end ||
	       (*first == '#' && !(memchr(line, ';', end - line) && number_before(line, end)));
}

// A name can end in a number, so there are two values only if every line has two.
static int count_columns(const char *text)
{
	for (const char *line = text, *end; *line; line = end + !!*end) {
		end = strchrnul(line, '\n');
		const char *last = number_before(line, end);
		if (!is_skipped(line, end) && !(last && number_before(line, last)))
			return 1;
	}
	return 2;
}

// async-profiler's and FlameGraph's.
static uint32_t take_suffix(char *name)
{
	size_t length = strlen(name);
	char *suffix = name + length - MIN(length, 4);

	if (length <= 4 || !g_str_has_prefix(suffix, "_[") || suffix[3] != ']' ||
	    !strchr("kij01", suffix[2]))
		return 0;
	*suffix = '\0';
	return suffix[2] == 'k' ? FRAME_KERNEL : suffix[2] == 'i' ? FRAME_INLINED : FRAME_MANAGED;
}

// "function (file:line)" or "function (file.py)", as py-spy writes them.
static void take_place(Dict *dict, char *name, Frame *frame)
{
	char *colon = strrchr(name, ':'), *open = strstr(name, " (");
	size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;
	bool has_line = digits && digits <= 9 && !strcmp(colon + 1 + digits, ")");
	char *end = has_line ? colon : g_str_has_suffix(name, ".py)") ? strrchr(name, ')') : NULL;

	if (!open || open == name || !end || open > end)
		return;
	*open = *end = '\0';
	frame->file = dict_add_string(dict, open + 2);
	frame->line = has_line ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
}

// "shop/Cart.total:31", as async-profiler's converter writes it with --lines.
static void take_java_line(Dict *dict, char *name, Frame *frame)
{
	char *colon = strrchr(name, ':');
	size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;

	if (!digits || digits > 9 || colon[1 + digits])
		return;
	*colon = '\0';
	g_autofree char *file = java_file(name);
	*colon = file ? '\0' : ':';
	frame->line = file ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
	frame->file = frame->line ? dict_add_string(dict, file) : 0;
}

// "[name tid=123]", the root of a stack from async-profiler's --threads.
static bool take_thread(Dict *dict, char *name, Thread *thread)
{
	char *key = name[0] == '[' ? g_strrstr(name, "tid=") : NULL;
	size_t digits = key ? strspn(key + 4, DIGITS) : 0;

	if (!digits || digits > 9 || !strchr("[ ", key[-1]) || strcmp(key + 4 + digits, "]") != 0)
		return false;
	thread->tid = g_ascii_strtoull(key + 4, NULL, 10);
	*key = '\0';
	thread->labels[LABEL_THREAD] = dict_add_string(dict, g_strchomp(name + 1));
	return true;
}

static void add_frame(Reader *reader, char *name)
{
	Dict *dict = reader->import->profile->dict;
	Frame frame = { .flags = take_suffix(name) };

	take_place(dict, name, &frame);
	take_java_line(dict, name, &frame);
	if (!*name || !strcmp(name, UNKNOWN_FUNCTION))
		frame.flags |= FRAME_UNNAMED;
	frame.function = dict_add_string(dict, *name ? name : UNKNOWN_FUNCTION);
	g_array_append_val(reader->frames, frame);
}

static bool read_stack(Reader *reader, char *text, Sample *sample, GError **err)
{
	Dict *dict = reader->import->profile->dict;
	Thread thread = { .labels[LABEL_COMM] = dict_add_string(dict, UNKNOWN_PROCESS) };

	g_array_set_size(reader->frames, 0);
	for (char *at = text + strlen(text);
	     at > text && reader->frames->len <= MAX_IMPORT_DEPTH;) {
		if (*--at == ';') {
			*at = '\0';
			add_frame(reader, at + 1);
		}
	}
	if ((*text || reader->frames->len) && !take_thread(dict, text, &thread))
		add_frame(reader, text);
	sample->thread = import_thread(reader->import, thread);
	return import_stack(reader->import, reader->frames, sample, err);
}

static uint64_t read_value(Profile *profile, const char *number)
{
	char *rest;
	uint64_t value = MIN(g_ascii_strtoull(number, &rest, 10), MAX_IMPORT_TOTAL + 1);

	if (*rest != '.' || !g_ascii_isdigit(rest[1 + strspn(rest + 1, "0")]))
		return value;
	profile_note(profile, "Values with fractions were rounded to whole numbers.");
	return value + (rest[1] >= '5');
}

static bool read_line(Reader *reader, const char *line, GError **err)
{
	Import *import = reader->import;
	const char *end = line + strlen(line), *numbers[2] = { "", "" };
	Sample sample = { .kind = SAMPLE_EXTRA, .flags = SAMPLE_SUM };

	for (int i = reader->columns; i-- > 0; end = numbers[i])
		if (!(numbers[i] = number_before(line, end)))
			return import_fail(
				import, err, "%s",
				import->profile->samples->len ?
					"a folded stack must end in a space and a plain number, as in `main;work 12`" :
					"this is neither a folded stack such as `main;work 12`, nor a sample of `perf script` with its time");
	g_string_append_len(g_string_truncate(reader->copy, 0), line, end - line);
	if (!read_stack(reader, g_strstrip(reader->copy->str), &sample, err))
		return false;
	for (int i = 0; i < reader->columns; i++) {
		sample.metric = reader->metrics[i].id;
		sample.weight = read_value(import->profile, numbers[i]);
		sample.count = MIN(sample.weight, UINT32_MAX);
		if (sample.weight && !import_sample(import, sample, err))
			return false;
	}
	return true;
}

static bool list_metrics(Reader *reader, GError **err)
{
	bool has_two = reader->columns == 2;

	reader->metrics[0] = extra_metric(has_two ? "before" : "samples", UNIT_COUNT);
	reader->metrics[1] = extra_metric("after", UNIT_COUNT);
	reader->metrics[has_two].is_default = true;
	if (has_two)
		profile_note(
			reader->import->profile,
			"Every line ends in two numbers, which are read as the metrics before and after.");
	return import_metric(reader->import, &reader->metrics[0], err) &&
	       import_metric(reader->import, &reader->metrics[has_two], err);
}

bool folded_read(Import *import, char *text, GError **err)
{
	g_autoptr(GArray) frames = array_new(Frame);
	g_autoptr(GString) copy = g_string_new(NULL);
	Reader reader = { import, frames, copy, .columns = count_columns(text) };

	if (!list_metrics(&reader, err))
		return false;
	for (const char *line; (line = import_line(import, &text));)
		if (!is_skipped(line, line + strlen(line)) && !read_line(&reader, line, err))
			return false;
	return import->profile->samples->len ||
	       import_fail(import, err, "it holds no samples; check the command that wrote it");
}
