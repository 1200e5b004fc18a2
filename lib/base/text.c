#include "base/text.h"

#include "base/clock.h"
#include "base/fd.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_DURATION_NS (24 * HOUR * 365 * 100)
// Smaller numbers are more likely a duration without its unit than a time before 1973.
#define MIN_UNIX_SECONDS 100000000
#define MAX_UNIX_SECONDS 9000000000

static Short G_GNUC_PRINTF(1, 2) short_printf(const char *format, ...)
{
	Short text;
	va_list args;

	va_start(args, format);
	g_vsnprintf(text.s, sizeof(text.s), format, args);
	va_end(args);
	return text;
}

Short text_duration(int64_t ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	int64_t seconds = (ns + SECOND / 2) / SECOND;

	if (ns < MICROSECOND)
		return short_printf(ns ? "%" PRId64 " ns" : "%" PRId64, ns);
	if (seconds >= 3600)
		return short_printf("%" PRId64 "h%02" PRId64 "m", seconds / 3600,
				    seconds / 60 % 60);
	if (seconds >= 120)
		return short_printf("%" PRId64 "m%02" PRId64 "s", seconds / 60, seconds % 60);

	double value = (double)ns / MICROSECOND;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	return short_printf("%.*f %s",
			    value >= 99.95 ? 0 :
			    value >= 9.995 ? 1 :
					     2,
			    value, units[unit]);
}

Short text_count(uint64_t count)
{
	Short digits = short_printf("%" PRIu64, count), text = { "" };
	size_t length = strlen(digits.s), to = 0;

	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			text.s[to++] = ',';
		text.s[to++] = digits.s[i];
	}
	return text;
}

Short text_scaled(uint64_t amount, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	double value = (double)amount;
	int step = 0;
	Short text;

	for (; value >= 999.5; step++)
		value /= 1000;
	int decimals = !step || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	g_snprintf(text.s, sizeof(text.s), "%.*f %s%s", decimals, value, prefixes[step], unit);
	g_strchomp(text.s);
	return text;
}

Short text_percent(double share)
{
	if (share <= 0 || share >= 1)
		return short_printf("%.0f%%", 100 * share);
	if (share < 0.0005)
		return short_printf("<0.1%%");
	return short_printf("%.1f%%", MIN(100 * share, 99.9));
}

Short text_instant(int64_t unix_ns)
{
	time_t seconds = MAX(unix_ns, 0) / SECOND;
	struct tm parts;
	char date[32];

	if (unix_ns < FIRST_DATE_NS)
		return short_printf("boot+%d.%09d", (int)seconds, (int)(MAX(unix_ns, 0) % SECOND));
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	return short_printf("%s.%09dZ", date, (int)(MAX(unix_ns, 0) % SECOND));
}

void text_append_safe(GString *out, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);
		GUnicodeType type = g_unichar_type(c);
		if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
		    type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR)
			g_string_append_printf(out, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
	}
}

// The > that matches this <, or NULL.
static const char *closing_angle(const char *at)
{
	for (int depth = 0; *at; at++) {
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (!depth)
			return at;
	}
	return NULL;
}

static bool opens_arguments(const char *name, const char *at)
{
	ptrdiff_t word = strlen("operator");

	return *at == '<' && at > name && (g_ascii_isalnum(at[-1]) || strchr("_ ", at[-1])) &&
	       (at - name < word || strncmp(at - word, "operator", word) != 0);
}

// Template arguments are the longest part of a C++ or Rust name, and say the least.
static void fold_arguments(GString *name)
{
	g_autofree char *whole = g_strdup(name->str);
	const char *at = whole;

	for (g_string_truncate(name, 0); *at; at++) {
		const char *close = opens_arguments(whole, at) ? closing_angle(at) : at;
		if (!close)
			break;
		if (close - at >= (ptrdiff_t)strlen("<...>")) {
			g_string_append(name, "<...");
			at = close;
		}
		g_string_append_c(name, *at);
	}
	g_string_append(name, at);
}

// "int a.B.f(long, char)" becomes "a.B.f".
static void cut_java_signature(GString *name)
{
	size_t type = strcspn(name->str, " ("), method = strcspn(name->str, "(");

	if (type < method && g_str_has_suffix(name->str, ")") &&
	    strcspn(name->str + type + 1, " (") == method - type - 1 &&
	    memchr(name->str + type, '.', method - type))
		g_string_erase(g_string_truncate(name, method), 0, (gssize)type + 1);
}

char *text_safe(const char *text, int width)
{
	GString *out = g_string_new(NULL);

	text_append_safe(out, text);
	if (width > 0 && g_utf8_strlen(out->str, -1) > width)
		(strstr(out->str, "::") ? fold_arguments : cut_java_signature)(out);
	long length = g_utf8_strlen(out->str, -1);
	if (width > 3 && length > width) {
		long head = (width - 3) / 3, tail = width - 3 - head;
		gssize from = g_utf8_offset_to_pointer(out->str, head) - out->str;
		gssize to = g_utf8_offset_to_pointer(out->str, length - tail) - out->str;
		g_string_insert(g_string_erase(out, from, to - from), from, "...");
	}
	return g_string_free(out, FALSE);
}

bool text_cut(char *text, long characters)
{
	bool is_long = g_utf8_strlen(text, -1) > characters;

	if (is_long)
		*g_utf8_offset_to_pointer(text, characters) = '\0';
	return is_long;
}

char *text_bounded(const char *text, size_t length, size_t max_bytes)
{
	enum { TAG_BYTES = sizeof("...#12345678") - 1 };

	if (length <= max_bytes)
		return g_strndup(text, length);
	g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const void *)text,
							    length);
	size_t kept = max_bytes - TAG_BYTES;
	while (kept && (text[kept] & 0xc0) == 0x80)
		kept--;
	return g_strdup_printf("%.*s...#%.8s", (int)kept, text, hash);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

bool text_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number, GError **err)
{
	guint64 value = 0;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
		return fail(err, ERROR_USAGE,
			    "\"%.64s\" is not a whole number from %" PRIu64 " to %" PRIu64, text,
			    min, max);
	*number = value;
	return true;
}

int text_parse_choice(const char *text, const char *const *choices, GError **err)
{
	for (int i = 0; choices[i]; i++)
		if (!strcmp(text, choices[i]))
			return i;
	g_autofree char *list = g_strjoinv(", ", (char **)choices);
	g_set_error(err, DWELL_ERROR, ERROR_USAGE, "\"%.64s\" is not one of: %s", text, list);
	return -1;
}

bool text_parse_bool(const char *text, bool *value, GError **err)
{
	static const char *const words[] = { "true", "false", "yes", "no", "on",
					     "off",  "1",     "0",   NULL };
	g_autofree char *lower = g_ascii_strdown(text, -1);
	int index = *text ? text_parse_choice(lower, words, err) : 0;

	*value = index % 2 == 0;
	return index >= 0;
}

// Reads digits with an optional fraction; strtod alone would take hex, exponents and "inf".
static bool take_decimal(const char **text, double *value)
{
	size_t length = strspn(*text, "0123456789.");
	g_autofree char *number = g_strndup(*text, length);
	char *end;

	*value = g_ascii_strtod(number, &end);
	*text += length;
	return length && !*end;
}

static int64_t take_unit(const char **text)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = { { "ns", 1 },	 { "us", MICROSECOND }, { "ms", MILLISECOND },
		      { "min", MINUTE }, { "s", SECOND },	{ "m", MINUTE },
		      { "h", HOUR },	 { "d", 24 * HOUR } };

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_str_has_prefix(*text, units[i].name)) {
			*text += strlen(units[i].name);
			return units[i].ns;
		}
	}
	return 0;
}

bool text_parse_duration(const char *text, int64_t bare_unit_ns, int64_t *ns, GError **err)
{
	const char *at = text;
	double total = 0, value;
	bool good = false;

	for (bool first = true; *at; first = false) {
		good = take_decimal(&at, &value);
		int64_t unit = first && !*at ? bare_unit_ns : take_unit(&at);
		total += value * (double)unit;
		good = good && unit && total <= MAX_DURATION_NS;
		if (!good)
			break;
	}
	if (!good)
		return fail(err, ERROR_USAGE, "\"%.64s\" is not a duration such as %s", text,
			    bare_unit_ns == SECOND ? "30, 2.5 or 5m" : "90s, 10m or 1h30m");
	*ns = llround(total);
	return true;
}

// Digit by digit, because a double cannot hold nanoseconds since 1970.
static int64_t fraction_ns(const char *text)
{
	const char *digit = strchr(text, '.');
	int64_t ns = 0;

	for (int64_t unit = SECOND / 10; digit && unit && g_ascii_isdigit(*++digit); unit /= 10)
		ns += (*digit - '0') * unit;
	return ns;
}

static bool parse_unix(const char *text, int64_t *unix_ns)
{
	if (!g_regex_match_simple("^[0-9]{9,13}(\\.[0-9]+)?$", text, 0, 0))
		return false;
	int64_t whole = g_ascii_strtoll(text, NULL, 10);
	if (whole >= MIN_UNIX_SECONDS && whole <= MAX_UNIX_SECONDS)
		*unix_ns = whole * SECOND + fraction_ns(text);
	else if (whole >= 1000 * 1000000000LL && whole <= 1000 * MAX_UNIX_SECONDS)
		*unix_ns = whole * MILLISECOND;
	else
		return false;
	return true;
}

static bool parse_time_of_day(const char *text, int64_t now_ns, int64_t *unix_ns)
{
	if (!g_regex_match_simple("^([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$", text, 0, 0))
		return false;
	g_auto(GStrv) parts = g_strsplit(text, ":", 3);
	g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(now_ns / SECOND);

	for (int days = 0; days >= -1; days--) {
		g_autoptr(GDateTime) day = g_date_time_add_days(now, days);
		g_autoptr(GDateTime) then = g_date_time_new_local(
			g_date_time_get_year(day), g_date_time_get_month(day),
			g_date_time_get_day_of_month(day), (int)g_ascii_strtoll(parts[0], NULL, 10),
			(int)g_ascii_strtoll(parts[1], NULL, 10),
			parts[2] ? g_ascii_strtod(parts[2], NULL) : 0);
		*unix_ns = g_date_time_to_unix(then) * SECOND;
		if (*unix_ns <= now_ns)
			break;
	}
	return true;
}

static bool parse_rfc3339(const char *text, int64_t *unix_ns)
{
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autofree char *copy = g_ascii_strup(text, -1);

	// In a URL, an unescaped plus sign arrives as a space.
	char *space = strrchr(copy, ' ');
	if (space && space - copy >= 19)
		*space = '+';
	g_autofree char *full = g_strconcat(copy, strlen(copy) == 16 ? ":00" : "", NULL);
	g_autoptr(GDateTime) then = g_date_time_new_from_iso8601(full, local);
	if (!then || g_date_time_to_unix(then) < 0 || g_date_time_to_unix(then) > MAX_UNIX_SECONDS)
		return false;
	*unix_ns = g_date_time_to_unix(then) * SECOND + fraction_ns(text);
	return true;
}

// In a URL, an unescaped plus sign arrives as a space.
static bool parse_since_boot(const char *text, int64_t *ns)
{
	if (!g_regex_match_simple("^boot[+ ][0-9]{1,9}(\\.[0-9]+)?s?$", text, 0, 0))
		return false;
	*ns = g_ascii_strtoll(text + strlen("boot+"), NULL, 10) * SECOND + fraction_ns(text);
	return true;
}

bool text_parse_instant(const char *text, int64_t now_ns, int64_t *unix_ns, GError **err)
{
	int64_t ago = 0;

	if (!strcmp(text, "now") || text_parse_duration(text + (*text == '-'), 0, &ago, NULL)) {
		*unix_ns = MAX(now_ns - ago, 0);
		return true;
	}
	if (parse_unix(text, unix_ns) || parse_time_of_day(text, now_ns, unix_ns) ||
	    parse_since_boot(text, unix_ns) || parse_rfc3339(text, unix_ns))
		return true;
	return fail(
		err, ERROR_USAGE,
		"\"%.64s\" is not a time; use 10m (ago), 03:10, 2026-01-31T03:10:00Z or Unix time",
		text);
}

static char *to_utf8(const char *bytes, size_t length)
{
	size_t size = 0;

	if (length < 2 || (memcmp(bytes, "\xff\xfe", 2) != 0 && memcmp(bytes, "\xfe\xff", 2) != 0))
		return memchr(bytes, 0, length) ? NULL : g_strndup(bytes, length);
	g_autofree char *utf8 = g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &size,
					  NULL);
	return utf8 && strlen(utf8) == size ? g_steal_pointer(&utf8) : NULL;
}

// Files that were joined have a byte order mark at the start of a later line.
char *text_decode_lines(const char *bytes, size_t length)
{
	char *text = length ? to_utf8(bytes, length) : g_strdup(""), *to = text;

	if (!text)
		return NULL;
	for (const char *from = text; *from; from++) {
		if (from[0] == '\xef' && from[1] == '\xbb' && from[2] == '\xbf' &&
		    (to == text || to[-1] == '\n'))
			from += 2;
		else if (*from != '\r')
			*to++ = *from;
		else if (from[1] != '\n' && (from[1] != '\r' || from[2] != '\n'))
			*to++ = '\n';
	}
	*to = '\0';
	return text;
}

// Text that was copied from a web page has no-break spaces.
char *text_decode(const char *bytes, size_t length)
{
	g_autofree char *lines = text_decode_lines(bytes, length);
	char *text = lines ? g_utf8_make_valid(lines, -1) : NULL, *to = text;

	if (!text)
		return NULL;
	for (const char *from = text; *from; from++) {
		if (from[0] == NO_BREAK_SPACE[0] && from[1] == NO_BREAK_SPACE[1]) {
			*to++ = ' ';
			from++;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return text;
}

char *text_read_file(const char *path, size_t max_bytes, GError **err)
{
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *bytes = g_malloc0(max_bytes + 2);
	size_t length = file ? fread(bytes, 1, max_bytes + 1, file) : 0;

	if (!file || ferror(file))
		return fail_null(err, ERROR_FAILED,
				 "cannot read %s: %s; check the name and its permissions", path,
				 g_strerror(errno));
	if (length > max_bytes)
		return fail_null(err, ERROR_USAGE,
				 "%s is larger than %zu bytes; is it the right file?", path,
				 max_bytes);
	return text_decode(bytes, length) ?:
		       fail_null(err, ERROR_USAGE, "%s is not text; save it as UTF-8", path);
}

bool text_matches_glob(const char *patterns, const char *name)
{
	for (const char *at = patterns; *at; at += strspn(at, " ")) {
		const char *start = at;
		size_t length = strcspn(at, " ");
		at += length;
		// Most differ at once, and compiling a pattern is slow.
		if (*start != *name && *start != '*' && *start != '?')
			continue;
		char pattern[64] = "";
		memcpy(pattern, start, MIN(length, sizeof(pattern) - 1));
		if (g_pattern_match_simple(pattern, name))
			return true;
	}
	return false;
}
