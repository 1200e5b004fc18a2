// Command-line options, which can also come from a config file.
#pragma once
#include "base/error.h"

#include <stdint.h>

// An option with this name for its value takes one URL, or several with spaces between them.
#define URL_VALUE "URL"

typedef enum {
	OPTION_SWITCH, // bool
	OPTION_NUMBER, // uint32_t, from min to max
	OPTION_CHOICE, // uint32_t, an index into choices
	OPTION_TEXT,   // const char *, borrowed from the Options
	OPTION_LIST,   // GPtrArray of those
	OPTION_PAIR,   // GPtrArray that gets the option's name and then its value
} OptionKind;

typedef struct {
	const char *name;
	char letter;
	const char *value_name; // NULL if it takes no value
	const char *help;
	OptionKind kind;
	void *target;
	uint32_t min, max;
	const char *const *choices;
	bool given;
} Option;

typedef struct Options Options;

// usage follows the command's name in its help; summary comes below it.
Options *options_new(const char *command, const char *usage, const char *summary);
void options_free(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_free)

void options_add(Options *options, Option option);
void options_add_all(Options *options, const Option *all, size_t count);
#define OPTIONS_ADD_ALL(options, array) options_add_all(options, array, G_N_ELEMENTS(array))

// Returns the operands, borrowed from argv and NULL-terminated. If in_order, the first operand
// ends the options. For --help it prints that and exits.
char **options_parse(Options *options, int argc, char **argv, bool in_order, GError **err);

// The values of the options that name a FILE to read, borrowed. Caller frees the array.
GPtrArray *options_input_files(const Options *options);

// Lines of `name = value`. What the command line gave stays.
bool options_read_config(Options *options, const char *path, GError **err);

// Sets err to a wrong call of this command, with a pointer to its help.
bool options_misused(const Options *options, GError **err, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
