// A table by number that forgets what has not been used for a while.
#pragma once
#include "base/intern.h"

typedef struct {
	GHashTable *young, *old;
	size_t item_size;
	int64_t aged_ns;
} Recent;

void recent_init(Recent *recent, size_t item_size);
void recent_clear(Recent *recent);
// Items are borrowed until recent_age(). The first gives NULL for an unknown key, and the second
// adds zeroes.
void *recent_find(Recent *recent, uint64_t key);
void *recent_get(Recent *recent, uint64_t key);
// Once the table is large, drops what has not been used since it last did so.
void recent_age(Recent *recent, int64_t now_ns);
