// How far pushing has come, kept in files so that a restart sends nothing twice.
//
// push.json is replaced for each window. push.log begins with a copy of it, which stands in if it
// is damaged, and gains a line for each profile that is done.
#pragma once
#include "fleet/service_table.h"
#include "store/bookmark.h"

// Grafana's smallest step. With any other length its graphs would zigzag.
#define WINDOW_NS (15 * SECOND)

typedef struct {
	Bookmark next;	   // the start of the first window that is not finished
	int64_t length_ns; // of that window
	GHashTable *done;  // the ids of its profiles that the server has taken or refused
	// Decides how that window is divided into profiles. Its times are monotonic.
	ServiceTable *services;
	char *path, *log_path;
} Cursor;

Cursor cursor_empty(const char *state_dir, unsigned services);
void cursor_clear(Cursor *cursor);

// Leaves next at zero if there are no files, or none that it understands. Fails for damage, even if
// the copy made up for it.
bool cursor_read(Cursor *cursor, GError **err);
// For the start of a window. After a crash push.json is either the old one or the new one.
bool cursor_write(const Cursor *cursor, GError **err);
// Does not wait for the disk, which would be hundreds of times in a window.
bool cursor_add_done(Cursor *cursor, const char *id, GError **err);
