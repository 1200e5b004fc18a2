#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/question.h"
#include "common/log.h"
#include "convert/export.h"

#include <unistd.h>

static GBytes *from_daemon(Question *question, GPtrArray **notes, GError **err)
{
	// The route would look ahead, as Go's does.
	if (!question_has(question, "seconds") && !question_has(question, "until"))
		question_default(question, "since", "5m");
	*notes = g_ptr_array_new_with_free_func(g_free);
	return question_ask_daemon(question, "/debug/pprof/wall", *notes, err);
}

static GBytes *from_recording(Question *question, GPtrArray **notes, GError **err)
{
	g_autoptr(Profile) profile = question_load(question, question->source, question->query,
						   err);
	GBytes *bytes = profile ? export_write(profile, question->query, notes, err) : NULL;

	if (profile && !bytes)
		g_prefix_error(err, "--");
	return bytes;
}

static bool check_output(const Question *question, const char *path, GError **err)
{
	if (!question->query->format)
		return options_misused(question->options, err, "choose --format %s",
				       formats_writable_text());
	if (!path && question->query->format->is_binary && isatty(STDOUT_FILENO))
		return fail(err, ERROR_USAGE,
			    "that format is binary; write it to a file with -o FILE");
	return destination_check(path, question->options,
				 (const char *[]){ question->source, NULL }, err);
}

int export_main(int argc, char **argv)
{
	g_autoptr(Question) question = question_new(
		"export", "[SOURCE] --format FORMAT [OPTION]...",
		"Writes a profile for other tools. Idle waits are included, except in dot.\nCommand-line arguments are left out.",
		FOR_EXPORT);
	g_autoptr(GPtrArray) notes = NULL;
	g_autoptr(GError) error = NULL;
	const char *path = NULL;

	options_add(question->options,
		    (Option){ "output", 'o', "FILE", "write here instead of to standard output",
			      OPTION_TEXT, &path });
	if (!question_parse(question, argc, argv, &error) || !check_output(question, path, &error))
		return exit_for(error);
	g_autoptr(GBytes) bytes = (question->is_daemon ? from_daemon :
							 from_recording)(question, &notes, &error);
	bool is_private = question->query->format->is_private || question->query->keep_argv;
	if (!bytes || !destination_write(path, bytes, is_private, &error))
		return exit_for(error);
	for (guint i = 0; i < notes->len; i++)
		say("note: %s", (char *)notes->pdata[i]);
	return EXIT_SUCCESS;
}
