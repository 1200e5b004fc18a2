// The SQLite file that holds a recording or a daemon's history. Threads may share a Store.
#pragma once
#include "base/error.h"
#include "classify/idle.h"
#include "model/query.h"
#include "store/core/wall_clock.h"
#include "store/file/modes.h"

typedef struct Store Store;

// Creates the file in the writing modes. Never changes a file that it does not understand.
// Of a damaged one it reads all that is left, and the answers say so.
Store *store_open(const char *path, StoreMode mode, GError **err);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

// For what it reads and rolls up, in place of the built-in ones. Borrows them. Only before other
// threads use the store.
void store_set_idle_rules(Store *store, const IdleRules *rules);
const IdleRules *store_idle_rules(const Store *store);

// For a file that does not start as one does: whether it is a recording with a damaged start.
bool store_is_recording(const char *path);

// A recording goes on if its file is removed, renamed or replaced, but must then be copied to last.
bool store_has_lost_its_name(Store *store);
// To a file that is empty or missing.
bool store_copy(Store *store, const char *path, GError **err);

// Adds a chunk in one transaction. If the wall clock was stepped, it dates the earlier chunks
// of this host anew. What the file will not take is kept in memory until it does.
// Only a recording fails, when that is full too; the next append may succeed.
bool store_append(Store *store, const Profile *chunk, Clocks clocks, GError **err);
// Writes what is still in memory, once no other thread uses the store. What the file will not take
// goes to one in $TMPDIR or /var/tmp if it can; the error says how much, and whether it is lost.
bool store_finish(Store *store, GError **err);
// Unix time for a monotonic one, as of the last chunk.
int64_t store_unix_ns(Store *store, int64_t monotonic_ns);

// From the start of the first chunk to the end of the last, in Unix time; zeroes if empty.
bool store_span(Store *store, Span *span, GError **err);
// Adds to gaps (Span) the parts of the window that no segment covers.
bool store_gaps(Store *store, Span window, GArray *gaps, GError **err);
uint64_t store_bytes(Store *store);

// The threads that the query selects and may see, cut to the window, in Unix time.
// Their idle waits are marked.
Profile *store_load(Store *store, Span window, const Query *query, GError **err);

// The same in pieces of bounded size, which add up to it. Each has the whole window and a
// dictionary of its own, and is the visitor's to change. There is at least one, and the
// last has the gaps.
typedef bool (*StoreVisitor)(void *context, Profile *piece, GError **err);
bool store_each(Store *store, Span window, const Query *query, StoreVisitor visit, void *context,
		GError **err);
