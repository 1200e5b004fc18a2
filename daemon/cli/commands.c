#include "cli/commands.h"

#include "common/log.h"

int exit_for(const GError *error)
{
	say("%s", error->message);
	return error_code(error) == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
