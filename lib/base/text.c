#include "base/text.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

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

// GLib would compile the pattern at each call, and these are asked about every frame.
static bool matches_one(const char *at, const char *end, const char *name)
{
	const char *after_star = NULL, *tried = NULL;

	while (*name) {
		if (at < end && *at == '*') {
			after_star = ++at;
			tried = name;
		} else if (at < end && (*at == *name || *at == '?')) {
			at++;
			name++;
		} else if (after_star) {
			at = after_star;
			name = ++tried;
		} else {
			return false;
		}
	}
	while (at < end && *at == '*')
		at++;
	return at == end;
}

bool text_matches_glob(const char *patterns, const char *name)
{
	for (const char *at = patterns, *end; *at; at = end + (*end == ' ')) {
		end = strchrnul(at, ' ');
		if (end > at && matches_one(at, end, name))
			return true;
	}
	return false;
}
