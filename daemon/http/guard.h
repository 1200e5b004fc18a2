// Keeps web pages from reading the daemon through a visitor's browser.
#pragma once
#include "base/error.h"

typedef struct {
	const char *host, *origin, *fetch_site, *fetch_destination; // NULL if absent
} GuardedHeaders;

// allowed_hosts is NULL-terminated.
bool guard_request(const GuardedHeaders *headers, const char *const *allowed_hosts, GError **err);
