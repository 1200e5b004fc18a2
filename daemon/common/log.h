// The program's version, and its log.
#pragma once
#include <glib.h>

#define DWELL_VERSION "0.1.0"

// One line on standard error, after "dwell: ", with control characters escaped.
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
