#include "cli/commands.h"
#include "cli/question.h"
#include "lsp/lsp_server.h"

#include <string.h>

static bool check(const Question *question, GError **err)
{
	if (!strcmp(question->source, "-"))
		return fail(err, ERROR_USAGE,
			    "standard input is the editor's; name a file or a daemon");
	return !question->query->seconds_ns ||
	       fail(err, ERROR_USAGE, "--seconds would keep the editor waiting; use --since");
}

static Profile *load(void *context, GError **err)
{
	Question *question = context;
	g_autoptr(Profile) profile = question_move_on(question, err) ?
					     question_load(question, question->source,
							   question->query, err) :
					     NULL;

	return profile && query_choose_metric(question->query, profile, err) ?
		       g_steal_pointer(&profile) :
		       NULL;
}

int lsp_main(int argc, char **argv)
{
	g_autoptr(Question) question = question_new(
		"lsp", "[SOURCE] [OPTION]...",
		"A language server, for an editor to start: shows costs beside the code in its\n"
		"folders, and follows SOURCE as it changes.",
		FOR_LSP);
	g_autoptr(GError) error = NULL;
	bool is_stdio = false;

	options_add(question->options,
		    (Option){ "stdio", 0, NULL,
			      "talk on standard input and output, as it always does", OPTION_SWITCH,
			      &is_stdio });
	if (question_parse(question, argc, argv, &error) && check(question, &error) &&
	    lsp_serve(&(LspSettings){ question->query,
				      question->is_daemon ? NULL : question->source, load,
				      question },
		      &error))
		return EXIT_SUCCESS;
	return error ? exit_for(error) : EXIT_FAILURE;
}
