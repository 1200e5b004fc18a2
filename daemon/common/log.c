#include "common/log.h"

#include "base/text.h"

#include <stdio.h>

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *safe = text_safe(message, 0);
	fprintf(stderr, "dwell: %s\n", safe);
}
