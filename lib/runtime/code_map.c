#include "runtime/code_map.h"

#include "base/intern.h"
#include "base/text.h"

// About 35 MB for one process. Past this, the names that were used least lately go.
#define MAX_ENTRIES 200000
#define MAX_NAME_BYTES 512

// Its name follows, ended by a NUL. That of a move is empty.
typedef struct {
	uint64_t start, size, from;
} Change;

typedef struct {
	uint64_t end;
	char *name;
	GList link; // in by_use; its data is ID(start)
} Entry;

struct CodeMap {
	GTree *entries; // ID(start) to Entry; disjoint
	GQueue by_use;	// the latest first
};

static void pack(GByteArray *changes, Change change, const char *name)
{
	g_byte_array_append(changes, (const guint8 *)&change, sizeof(change));
	g_byte_array_append(changes, (const guint8 *)name, strlen(name) + 1);
}

void code_map_pack_name(GByteArray *changes, uint64_t start, uint64_t size, const char *name)
{
	g_autofree char *bounded = text_bounded(name, strlen(name), MAX_NAME_BYTES);

	if (*bounded)
		pack(changes, (Change){ start, size }, bounded);
}

void code_map_pack_move(GByteArray *changes, uint64_t start, uint64_t size, uint64_t from)
{
	pack(changes, (Change){ start, size, from }, "");
}

static int by_address(const void *a, const void *b, void *unused)
{
	return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

static void entry_free(void *entry)
{
	g_ref_string_release(((Entry *)entry)->name);
	g_free(entry);
}

CodeMap *code_map_new(void)
{
	CodeMap map = { g_tree_new_full(by_address, NULL, NULL, entry_free) };
	return g_memdup2(&map, sizeof(map));
}

void code_map_free(CodeMap *map)
{
	g_tree_unref(map->entries);
	g_free(map);
}

// The last entry that starts at or before last and reaches beyond first.
static GTreeNode *find_overlap(const CodeMap *map, uint64_t first, uint64_t last)
{
	GTreeNode *after = g_tree_upper_bound(map->entries, ID(last));
	GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->entries);
	return node && ((Entry *)g_tree_node_value(node))->end > first ? node : NULL;
}

char *code_map_find(CodeMap *map, uint64_t address)
{
	GTreeNode *node = find_overlap(map, address, address);
	if (!node)
		return NULL;
	Entry *entry = g_tree_node_value(node);
	g_queue_unlink(&map->by_use, &entry->link);
	g_queue_push_head_link(&map->by_use, &entry->link);
	return entry->name;
}

bool code_map_starts_at(const CodeMap *map, uint64_t address)
{
	return g_tree_lookup(map->entries, ID(address));
}

static void remove_entry(CodeMap *map, void *start)
{
	g_queue_unlink(&map->by_use, &((Entry *)g_tree_lookup(map->entries, start))->link);
	g_tree_remove(map->entries, start);
}

// Code that has been partly overwritten is gone altogether.
static void add(CodeMap *map, uint64_t start, uint64_t size, const char *name)
{
	if (start + size <= start)
		return;
	Entry *entry = g_new(Entry, 1);
	*entry = (Entry){ start + size, g_ref_string_new(name), { ID(start) } };
	for (GTreeNode *old; (old = find_overlap(map, start, entry->end - 1));)
		remove_entry(map, g_tree_node_key(old));
	if (map->by_use.length >= MAX_ENTRIES)
		remove_entry(map, map->by_use.tail->data);
	g_tree_insert(map->entries, ID(start), entry);
	g_queue_push_head_link(&map->by_use, &entry->link);
}

void code_map_apply(CodeMap *map, Bytes changes)
{
	for (const char *given;
	     (given = bytes_string(changes, sizeof(Change))) && strlen(given) <= MAX_NAME_BYTES;
	     changes = bytes_from(changes, sizeof(Change) + strlen(given) + 1)) {
		Change change;
		memcpy(&change, changes.data, sizeof(change));
		const char *name = *given ? given : code_map_find(map, change.from);
		if (name)
			add(map, change.start, change.size, name);
	}
}
