// The files that `dwell view` serves, each under a name of its own.
#pragma once
#include "store/store.h"

typedef struct {
	char *name;
	const char *path;
	Store *store;
	bool has_times;
} ViewedFile;

// An array of ViewedFile, which borrow the paths.
GArray *viewed_files_open(char **paths, GError **err);

// files is NULL for a daemon. parameter is the one that gave the name, for the error.
Store *viewed_files_store(const GArray *files, const char *parameter, const char *name,
			  GError **err);
