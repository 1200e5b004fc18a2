#include "cli/options.h"

#include "base/intern.h"
#include "base/text.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CONFIG_BYTES 65536
// getopt's values for long options start above every letter.
#define FIRST_LONG 256

struct Options {
	const char *command, *usage, *summary;
	GArray *all;
	GStringChunk *values;
};

Options *options_new(const char *command, const char *usage, const char *summary)
{
	Options options = { command, usage, summary, array_new(Option), g_string_chunk_new(256) };
	return g_memdup2(&options, sizeof(options));
}

void options_free(Options *options)
{
	g_array_unref(options->all);
	g_string_chunk_free(options->values);
	g_free(options);
}

void options_add(Options *options, Option option)
{
	g_array_append_val(options->all, option);
}

void options_add_all(Options *options, const Option *all, size_t count)
{
	g_array_append_vals(options->all, all, count);
}

bool options_misused(const Options *options, GError **err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(err, ERROR_USAGE, "%s; see `dwell %s --help`", message, options->command);
}

// Interned, because a capture can outlive the Options.
static bool set_urls(const Option *option, const char *value, GError **err)
{
	*(const char **)option->target = g_intern_string(value);
	return g_regex_match_simple("^(https?://[^ /][^ ]*( +|$))+$", value, G_REGEX_RAW, 0) ||
	       fail(err, ERROR_USAGE, "expected a URL that starts with http:// or https://");
}

static bool set_option(Options *options, const Option *option, const char *value, GError **err)
{
	char *kept = g_string_chunk_insert(options->values, value);
	uint64_t number = 0;
	int index;

	if (option->value_name && !*value)
		return fail(err, ERROR_USAGE, "needs a value (%s)", option->help);
	switch (option->kind) {
	case OPTION_SWITCH:
		return text_parse_bool(value, option->target, err);
	case OPTION_NUMBER:
		if (!text_parse_number(value, option->min, option->max, &number, err))
			return false;
		*(uint32_t *)option->target = number;
		return true;
	case OPTION_CHOICE:
		index = text_parse_choice(value, option->choices, err);
		*(uint32_t *)option->target = MAX(index, 0);
		return index >= 0;
	case OPTION_TEXT:
		*(const char **)option->target = kept;
		return g_strcmp0(option->value_name, URL_VALUE) != 0 ||
		       set_urls(option, value, err);
	default:
		if (option->kind == OPTION_PAIR)
			g_ptr_array_add(option->target, (void *)option->name);
		g_ptr_array_add(option->target, kept);
		return true;
	}
}

static G_GNUC_NORETURN void print_help(const Options *options)
{
	printf("Usage: dwell %s %s\n\n%s\n\nOptions:\n", options->command, options->usage,
	       options->summary);
	array_each(const Option, option, options->all) {
		g_autofree char *form = g_strdup_printf(
			"%c%c%c --%s %s", option->letter ? '-' : ' ', option->letter ?: ' ',
			option->letter ? ',' : ' ', option->name, option->value_name ?: "");
		printf("  %-26s %s", form, option->help);
		if (option->kind == OPTION_NUMBER && !option->given && *(uint32_t *)option->target)
			printf(" (default %u)", *(uint32_t *)option->target);
		putchar('\n');
	}
	exit(0);
}

static Option *option_for(const Options *options, int code)
{
	array_each(Option, option, options->all)
		if (code == option->letter ||
		    code == FIRST_LONG + (option - (Option *)options->all->data))
			return option;
	return NULL;
}

// getopt takes any unique prefix, and a script that used one would break with a later option.
static bool is_spelled_out(const Option *option, char **argv)
{
	const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)] + 2;
	return strcspn(word, "=") == strlen(option->name);
}

static bool take_option(Options *options, int code, char **argv, GError **err)
{
	Option *option = option_for(options, code == ':' || code == '?' ? optopt ?: -1 : code);

	if (code == 'h')
		print_help(options);
	if (!option && optopt)
		return options_misused(options, err, "there is no option -%c", optopt);
	if (!option)
		return options_misused(options, err, "there is no option %.64s", argv[optind - 1]);
	if (code == ':' || code == '?')
		return options_misused(options, err, "--%s %s", option->name,
				       code == ':' ? "needs a value" : "takes no value");
	if (code >= FIRST_LONG && !is_spelled_out(option, argv))
		return options_misused(options, err, "write --%s in full", option->name);
	option->given = true;
	if (set_option(options, option, optarg ?: "", err))
		return true;
	g_prefix_error(err, "--%s: ", option->name);
	return false;
}

char **options_parse(Options *options, int argc, char **argv, bool in_order, GError **err)
{
	g_autofree struct option *longs = g_new0(struct option, options->all->len + 2);
	g_autoptr(GString) letters = g_string_new(in_order ? "+:h" : ":h");

	for (guint i = 0; i < options->all->len; i++) {
		const Option *option = &g_array_index(options->all, Option, i);
		longs[i] = (struct option){ option->name, option->value_name != NULL, NULL,
					    FIRST_LONG + (int)i };
		if (option->letter)
			g_string_append_printf(letters, "%c%s", option->letter,
					       option->value_name ? ":" : "");
	}
	longs[options->all->len] = (struct option){ "help", no_argument, NULL, 'h' };
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters->str, longs, NULL)) != -1;)
		if (!take_option(options, code, argv, err))
			return NULL;
	return argv + optind;
}

GPtrArray *options_input_files(const Options *options)
{
	GPtrArray *paths = g_ptr_array_new();

	array_each(const Option, option, options->all)
		if (option->given && option->kind == OPTION_TEXT &&
		    !strcmp(option->value_name, "FILE") && strcmp(option->name, "output") != 0)
			g_ptr_array_add(paths, *(char **)option->target);
	return paths;
}

static char *unquote(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

static bool read_config_line(Options *options, char *line, GError **err)
{
	char *comment = strstr(line, " #") ?: strstr(line, "\t#");

	if (comment)
		*comment = '\0';
	if (!*g_strstrip(line) || line[0] == '#')
		return true;
	char *equals = strchr(line, '=');
	if (!equals)
		return fail(err, ERROR_USAGE, "expected NAME = VALUE, such as frequency = 49");
	*equals = '\0';
	const char *name = g_strdelimit(g_strstrip(line), "_", '-');
	array_each(const Option, option, options->all) {
		if (strcmp(option->name, name) != 0 || !strcmp(name, "config"))
			continue;
		if (option->given ||
		    set_option(options, option, unquote(g_strstrip(equals + 1)), err))
			return true;
		g_prefix_error(err, "%s: ", name);
		return false;
	}
	return options_misused(options, err, "there is no setting \"%.64s\"", name);
}

bool options_read_config(Options *options, const char *path, GError **err)
{
	g_autofree char *text = text_read_file(path, MAX_CONFIG_BYTES, err);
	if (!text)
		return false;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	for (size_t i = 0; lines[i]; i++) {
		if (!read_config_line(options, lines[i], err)) {
			g_prefix_error(err, "%s:%zu: ", path, i + 1);
			return false;
		}
	}
	return true;
}
