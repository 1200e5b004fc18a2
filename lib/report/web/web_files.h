// The files of daemon/web/, built into the program.
#pragma once

typedef struct {
	const char *name, *text;
} WebFile;

// Ends with a NULL name.
extern const WebFile web_files[];

// NULL if there is none of that name.
const char *web_file(const char *name);
const char *web_content_type(const char *name);
