// outermost;...;leaf VALUE
#include "formats/readers.h"

#include "classify/frame_names.h"
#include "formats/pieces.h"
#include "formats/writers.h"
#include "model/scale.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define KERNEL_MODULE "[kernel]"

typedef struct {
	Import *import;
	GArray *frames;
	GString *copy; // of the line, to cut up
	MetricInfo metrics[2];
	int columns;
	int exponent; // of the unit
} Reader;

// Past a number such as 12, 0.5, .5 or 1.2e+06; text itself if there is none.
static const char *skip_number(const char *text)
{
	const char *digits = text + (*text == '+'), *at = digits + strspn(digits, DIGITS);

	if (*at == '.')
		at += 1 + strspn(at + 1, DIGITS);
	if (at == digits || (at == digits + 1 && *digits == '.'))
		return text;
	if (*at != 'e' && *at != 'E')
		return at;
	const char *power = at + 1 + (at[1] == '+' || at[1] == '-');
	return g_ascii_isdigit(*power) ? power + strspn(power, DIGITS) : at;
}

// The word before end, if it is a number; otherwise NULL.
static const char *number_before(const char *line, const char *end)
{
	Piece word = last_word(line, end);

	return word.length && word.text > line && skip_number(word.text) == piece_end(word) ?
		       word.text :
		       NULL;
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

// The power of ten of its last digit that is not 0, if that is below 0.
static int finest_digit(const char *number)
{
	const char *point = number + strspn(number, "+" DIGITS);
	const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
	int64_t power = *end == 'e' || *end == 'E' ? g_ascii_strtoll(end + 1, NULL, 10) : 0;

	while (end > point && strchr("0.", end[-1]))
		end--;
	power = CLAMP(power, -G_MAXINT, G_MAXINT) - MAX(end - point - 1, 0);
	return CLAMP(power, -MAX_SCALE_EXPONENT, 0);
}

// -1 for one that not even a double holds. The program never leaves the C locale.
static long double parse_value(const char *number)
{
	long double value = strtold(number, NULL);
	bool is_zero = !strchr("123456789", number[strspn(number, "+0.")] ?: ' ');

	return is_zero ? 0 : value >= DBL_MIN && value <= DBL_MAX ? value : -1;
}

// The coarsest unit in which all values are whole, unless their total would then be too large.
static int choose_exponent(const char *text, int columns)
{
	long double total = 0;
	int finest = 0;

	for (const char *line = text, *end; *line; line = end + !!*end) {
		const char *number = end = strchrnul(line, '\n');
		for (int i = 0; i < columns && !is_skipped(line, end) &&
				(number = number_before(line, number));
		     i++) {
			if (parse_value(number) <= 0)
				continue;
			total += parse_value(number);
			finest = MIN(finest, finest_digit(number));
		}
	}
	return !finest && total <= MAX_IMPORT_TOTAL ? 0 : scale_fit(total, finest);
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
static void take_place(Import *import, char *name, Frame *frame)
{
	char *colon = strrchr(name, ':'), *open = strstr(name, " (");
	size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;
	bool has_line = digits && digits <= 9 && !strcmp(colon + 1 + digits, ")");
	char *end = has_line ? colon : g_str_has_suffix(name, ".py)") ? strrchr(name, ')') : NULL;

	if (!open || open == name || !end || open > end)
		return;
	*open = *end = '\0';
	frame->file = import_text(import, open + 2);
	frame->line = has_line ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
}

// "shop/Cart.total:31", as async-profiler's converter writes it with --lines.
static void take_java_line(Import *import, char *name, Frame *frame)
{
	char *colon = strrchr(name, ':');
	size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;

	if (!digits || digits > 9 || colon[1 + digits])
		return;
	*colon = '\0';
	g_autofree char *file = source_path(name, "", LANGUAGE_JVM);
	*colon = file ? '\0' : ':';
	frame->line = file ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
	frame->file = frame->line ? import_text(import, file) : 0;
}

// "[name tid=123]", the root of a stack from async-profiler's --threads.
static bool take_thread(Import *import, char *name, Thread *thread)
{
	char *key = name[0] == '[' ? g_strrstr(name, "tid=") : NULL;
	size_t digits = key ? strspn(key + 4, DIGITS) : 0;

	if (!digits || digits > 9 || !strchr("[ ", key[-1]) || strcmp(key + 4 + digits, "]") != 0)
		return false;
	thread->tid = g_ascii_strtoull(key + 4, NULL, 10);
	*key = '\0';
	thread->labels[LABEL_THREAD] = import_text(import, g_strchomp(name + 1));
	return true;
}

static void add_frame(Reader *reader, char *name)
{
	Import *import = reader->import;
	Frame frame = { .flags = take_suffix(name) };

	take_place(import, name, &frame);
	take_java_line(import, name, &frame);
	// The kernel and a program can each have a function of one name.
	if (frame.flags & FRAME_KERNEL)
		frame.module = import_module(import, KERNEL_MODULE, NULL);
	if (!*name || !strcmp(name, UNKNOWN_FUNCTION))
		frame.flags |= FRAME_UNNAMED;
	frame.function = import_function(import, *name ? name : UNKNOWN_FUNCTION);
	g_array_append_val(reader->frames, frame);
}

static bool read_stack(Reader *reader, char *text, Sample *sample, GError **err)
{
	Import *import = reader->import;
	Thread thread = { .labels[LABEL_COMM] = import_text(import, UNKNOWN_PROCESS) };

	g_array_set_size(reader->frames, 0);
	for (char *at = text + strlen(text);
	     at > text && reader->frames->len <= MAX_IMPORT_DEPTH;) {
		if (*--at == ';') {
			*at = '\0';
			add_frame(reader, at + 1);
		}
	}
	if ((*text || reader->frames->len) && !take_thread(import, text, &thread))
		add_frame(reader, text);
	sample->thread = import_thread(reader->import, thread);
	return import_stack(reader->import, reader->frames, sample, err);
}

static bool add_value(Reader *reader, Sample sample, const char *number, GError **err)
{
	long double value = parse_value(number);

	if (value < 0)
		return import_fail(reader->import, err,
				   "a value must be 0, or from 1e-307 to 1e308; scale them");
	sample.weight = scale_weigh(value, reader->exponent);
	sample.count = CLAMP(roundl(value), 1, UINT32_MAX);
	return !sample.weight || import_sample(reader->import, sample, err);
}

static bool refuse_line(Import *import, const char *line, GError **err)
{
	Piece word = last_word(line, strchr(line, '\0'));

	if (word.text > line && *word.text == '-' && skip_number(word.text + 1) > word.text + 1)
		return import_fail(import, err, NEGATIVE_VALUES);
	return import_fail(
		import, err, "%s",
		import->profile->samples->len || strchr(line, ';') ?
			"a folded stack must end in a space and a plain number, as in `main;work 12` or `main;work 0.5`" :
			"this is neither a folded stack such as `main;work 12`, nor a sample of `perf script`");
}

static bool read_line(Reader *reader, const char *line, GError **err)
{
	Import *import = reader->import;
	const char *end = line + strlen(line), *numbers[2] = { "", "" };
	Sample sample = { .kind = SAMPLE_EXTRA, .flags = SAMPLE_SUM };

	for (int i = reader->columns; i-- > 0; end = numbers[i])
		if (!(numbers[i] = number_before(line, end)))
			return refuse_line(import, line, err);
	g_string_append_len(g_string_truncate(reader->copy, 0), line, end - line);
	if (!read_stack(reader, g_strstrip(reader->copy->str), &sample, err))
		return false;
	for (int i = 0; i < reader->columns; i++) {
		sample.metric = reader->metrics[i].id;
		if (!add_value(reader, sample, numbers[i], err))
			return false;
	}
	return true;
}

static bool list_metrics(Reader *reader, GError **err)
{
	bool has_two = reader->columns == 2;
	Short unit = scale_unit(reader->exponent);

	reader->metrics[0] = extra_metric(has_two ? "before" : "samples", unit.s);
	reader->metrics[1] = extra_metric("after", unit.s);
	reader->metrics[has_two].is_default = true;
	if (has_two)
		profile_note(
			reader->import->profile,
			"Every line ends in two numbers, which are read as the metrics before and after.");
	return import_metric(reader->import, &reader->metrics[0], err) &&
	       import_metric(reader->import, &reader->metrics[has_two], err);
}

static bool read_input(Import *import, const ImportInput *input, GError **err)
{
	char *text = input->text;
	g_autoptr(GArray) frames = array_new(Frame);
	g_autoptr(GString) copy = g_string_new(NULL);
	Reader reader = { import, frames, copy, .columns = count_columns(text) };

	reader.exponent = choose_exponent(text, reader.columns);
	if (!list_metrics(&reader, err))
		return false;
	for (const char *line; (line = import_line(import, &text));)
		if (!is_skipped(line, line + strlen(line)) && !read_line(&reader, line, err))
			return false;
	return import->profile->samples->len ||
	       import_fail(import, err, "it holds no samples; check the command that wrote it");
}

// It takes any text that no other format has, and names the first line that does not fit.
static bool is_text(const ImportInput *input)
{
	return input->text;
}

static GBytes *write_query(Profile *profile, const Query *query)
{
	return folded_write(profile, query->metric);
}

const Format folded_format = {
	.name = "folded",
	.description = "folded stacks",
	.detect = is_text,
	.read = read_input,
	.title = "Folded stacks",
	.media_type = "text/plain; charset=utf-8",
	.extension = ".folded",
	.write = write_query,
	.is_inline = true,
};
