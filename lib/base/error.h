// One error domain. The code decides the exit status or the HTTP status.
#pragma once
#include <glib.h>
#include <stdbool.h>

#define DWELL_ERROR (dwell_error_quark())
GQuark dwell_error_quark(void);

typedef enum {
	ERROR_FAILED,
	ERROR_USAGE, // the caller asked wrongly
	ERROR_DENIED,
	ERROR_NOT_FOUND,
	ERROR_BAD_METHOD,
	ERROR_UNAVAILABLE, // may work later
	ERROR_TIMEOUT,
	ERROR_UNAUTHENTICATED,
	ERROR_TOO_LARGE,
	ERROR_UNIMPLEMENTED,
	ERROR_DAMAGED, // part of some stored data is; the rest may be good
} ErrorCode;

// Sets err and yields false, so that a function can `return fail(...)`.
#define fail(err, code, ...) (g_set_error(err, DWELL_ERROR, code, __VA_ARGS__), false)
#define fail_null(err, code, ...) (g_set_error(err, DWELL_ERROR, code, __VA_ARGS__), NULL)

// ERROR_FAILED for an error of another domain.
ErrorCode error_code(const GError *error);
