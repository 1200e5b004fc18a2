// Hash tables for numbers and for small records.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Gives equal records the same index. Records are compared as bytes, so they must have no
// padding, and a size that is a multiple of 8. Index 0 is the all-zero record.
typedef struct {
	size_t size;
	uint32_t count, room;
	uint32_t hashed, mask;
	uint32_t *slots;
	uint32_t *first_children; // in a tree, a slot for each record
	char *items;
} Intern;

void intern_init(Intern *table, size_t item_size);
// For records that begin with their parent's index, in 32 bits. Most nodes of a call tree have one
// child, which is then found beside them, with no hashing and no miss of the cache.
void intern_init_tree(Intern *table, size_t item_size);
void intern_clear(Intern *table);
size_t intern_bytes(const Intern *table);
uint32_t intern_add(Intern *table, const void *item);
// 0 if it is not there.
uint32_t intern_find(const Intern *table, const void *item);
// Gives item the next index even if an equal record has one. For reading back a table whose
// writer knew more fields, where indexes must stay as they were.
void intern_append(Intern *table, const void *item);

static inline uint64_t hash_mix(uint64_t x)
{
	unsigned __int128 product = (unsigned __int128)x * 0x9e3779b97f4a7c15;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline bool intern_slot_fits(const Intern *table, uint32_t slot, const void *item,
				    size_t size)
{
	return !slot || !memcmp(table->items + (slot - 1) * size, item, size);
}

// The slot that holds 1 plus the item's index, or the empty one where that belongs.
static inline uint32_t *intern_slot(const Intern *table, const void *item, size_t size)
{
	uint64_t hash = 0;
	uint32_t parent;

	memcpy(&parent, item, sizeof(parent));
	if (table->first_children && parent <= table->count &&
	    intern_slot_fits(table, table->first_children[parent], item, size))
		return &table->first_children[parent];
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word;
		memcpy(&word, (const char *)item + at, 8);
		hash = hash_mix(hash ^ word);
	}
	// With one round, the stacks of a chain of new frames, (n, n + 1), crowd into few slots.
	for (uint32_t i = hash_mix(hash);; i++) {
		uint32_t *slot = &table->slots[i & table->mask];
		if (intern_slot_fits(table, *slot, item, size))
			return slot;
	}
}

uint32_t intern_insert(Intern *table, uint32_t *slot, const void *item);

// intern_add() for what each frame of each sample goes through. size must be the table's. As a
// constant, it leaves no loop over words and no call to compare them.
static inline uint32_t intern_add_sized(Intern *table, const void *item, size_t size)
{
	uint32_t *slot = intern_slot(table, item, size);
	return *slot ? *slot - 1 : intern_insert(table, slot, item);
}

// Borrowed until the next intern_add().
static inline const void *intern_get(const Intern *table, uint32_t index)
{
	return table->items + index * table->size;
}

// A table keyed by ID(number).
GHashTable *idmap_new(GDestroyNotify free_value);
#define ID(number) GSIZE_TO_POINTER(number)

// For a table whose values are numbers too; a missing one is 0.
static inline uint64_t idmap_get(GHashTable *table, uint64_t key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(table, ID(key)));
}

static inline void idmap_add(GHashTable *table, uint64_t key, uint64_t amount)
{
	g_hash_table_insert(table, ID(key), ID(idmap_get(table, key) + amount));
}

// Its keys, the one with the highest number first. Caller frees the list.
GList *idmap_by_value(GHashTable *table);

// g_tree_remove_all(), which GLib 2.68 lacks.
static inline void tree_clear(GTree *tree)
{
	g_tree_destroy(g_tree_ref(tree));
}

// An array that grows with zeroes. Returns the element, borrowed until the next call.
#define array_slot(array, type, index) ((type *)array_grow_to(array, index) + (index))
#define array_new(type) g_array_new(FALSE, TRUE, sizeof(type))

// As array_new(), for one that may grow to about that count. Room that stays unused costs nothing.
GArray *array_with_room(size_t element_size, size_t count);

static inline void *array_grow_to(GArray *array, size_t index)
{
	if (index >= array->len)
		g_array_set_size(array, index + 1);
	return array->data;
}

#define array_each(type, item, array)            \
	for (type *item = (type *)(array)->data; \
	     (array)->len && item < (type *)(array)->data + (array)->len; item++)

// For sort functions: -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// In an array sorted by the uint64_t at key_offset, the number of elements whose key is at most
// key. The last of them is the one that may cover it.
size_t count_up_to(GArray *array, size_t key_offset, uint64_t key);
