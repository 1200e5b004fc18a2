// What can be said about a host before anything is loaded into its kernel.
#pragma once
#include "base/error.h"
#include "capture/options.h"

typedef enum { CHECK_OK, CHECK_WARNING, CHECK_FAILED } CheckResult;

typedef struct {
	const char *name;
	CheckResult verdict;
	char *text; // with the remedy, unless all is well
} Check;

// An array of Check that frees their texts.
GArray *checks_run(const CaptureOptions *options);
void checks_add(GArray *checks, const char *name, CheckResult verdict, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

// Fails with the first check that does, and logs the warnings otherwise.
bool checks_require(const CaptureOptions *options, GError **err);
