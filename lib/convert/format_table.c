#include "convert/format_table.h"

#include "base/text.h"

// The first is the default. Readers are tried in this order.
#define FORMATS(X)    \
	X(pprof)      \
	X(perf)       \
	X(folded)     \
	X(speedscope) \
	X(trace)      \
	X(dot)        \
	X(otlp)       \
	X(html)       \
	X(dwell)

#define DECLARE(name) extern const Format name##_format;
#define LIST(name) &name##_format,

FORMATS(DECLARE)
const Format *const formats[] = { FORMATS(LIST) NULL };

const Format *format_of(const Query *query)
{
	return query->format ?: formats[0];
}

const Format *format_parse(const char *name, GError **err)
{
	const char *names[G_N_ELEMENTS(formats)] = {};
	size_t count = 0;

	for (const Format *const *format = formats; *format; format++) {
		if (!(*format)->write)
			continue;
		if (!strcmp((*format)->name, name))
			return *format;
		names[count++] = (*format)->name;
	}
	text_parse_choice(name, names, err);
	return NULL;
}

// word gives NULL for a format that is left out.
static const char *list_of(const char *(*word)(const Format *format), const char *conjunction)
{
	g_autoptr(GString) list = g_string_new(NULL);
	const char *last = NULL;

	for (const Format *const *format = formats; *format; format++) {
		if (word(*format) && last)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "", last);
		last = word(*format) ?: last;
	}
	g_string_append_printf(list, " %s %s", conjunction, last);
	return g_intern_string(list->str);
}

static const char *name_if_writable(const Format *format)
{
	return format->write ? format->name : NULL;
}

static const char *name_if_whole(const Format *format)
{
	return format->is_whole ? format->name : NULL;
}

static const char *description_of(const Format *format)
{
	return format->description;
}

const char *formats_writable_text(void)
{
	return list_of(name_if_writable, "or");
}

const char *formats_whole_text(const char *conjunction)
{
	return list_of(name_if_whole, conjunction);
}

const char *formats_readable_text(void)
{
	return list_of(description_of, "or");
}
