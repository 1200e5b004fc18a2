// How far pushing has come, kept in a file so that a restart sends nothing twice.
#pragma once
#include "fleet/roster.h"
#include "store/bookmark.h"

typedef struct {
	Bookmark next;	  // the start of the first window that is not finished
	GHashTable *done; // the ids of its profiles that the server has taken or refused
	Roster *roster;	  // decides how that window is divided into profiles
} Cursor;

Cursor cursor_empty(unsigned services);
void cursor_clear(Cursor *cursor);

// Leaves next at zero if there is no file, or none that it understands.
bool cursor_read(Cursor *cursor, const char *path, GError **err);
// After a crash the file is either the old one or the new one.
bool cursor_write(const Cursor *cursor, const char *path, GError **err);
