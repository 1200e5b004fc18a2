// A kind of file that profiles are read from or written to. Each is a `const Format NAME_format` in
// its own file, and a line in convert/format_table.c. Help, completion, routes and the web UI's
// download menu all follow from that table.
#pragma once
#include "model/query.h"

#define BINARY_MEDIA_TYPE "application/octet-stream"

// A file's contents, unpacked.
typedef struct {
	const char *bytes;
	size_t size;
	char *text; // as text_decode() gives them; NULL if they are binary. A reader may change it
} ImportInput;

typedef struct Import Import;

typedef struct Format {
	const char *name; // as --format takes it

	// Only for one that can be read.
	const char *description; // as in "this is not ..."
	bool (*detect)(const ImportInput *input);
	// Fails without setting err if the input turns out to be in another format.
	bool (*read)(Import *import, const ImportInput *input, GError **err);

	// Only for one that can be written.
	const char *title; // in the download menu
	const char *media_type, *extension;
	// It may add notes on what it left out. Idle waits are marked.
	GBytes *(*write)(Profile *profile, const Query *query);
	bool is_binary;	 // not for a terminal
	bool is_private; // for its owner's eyes only
	bool is_inline;	 // a browser shows it, rather than saves it
	// It holds all samples, and can hold arguments. Whoever opens it chooses the metric.
	bool is_whole;
	bool handles_idle; // write is given the idle waits even if the query leaves them out
	bool needs_runs;   // each sample's time and thread
} Format;
