// Numbers, choices, durations and times as people type them.
#include "base/text.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_DURATION_NS (24 * HOUR * 365 * 100)
// Smaller numbers are more likely a duration without its unit than a time before 1973.
#define MIN_UNIX_SECONDS 100000000
#define MAX_UNIX_SECONDS 9000000000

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
