#include "base/intern.h"

#include <sys/mman.h>

#define FIRST_SLOTS 64
#define HUGE_PAGE_BYTES (2ul << 20)
// malloc gives a larger block a mapping of its own, so no advice on it outlives it.
#define MAX_HEAP_BLOCK_BYTES (32ul << 20)

static uint32_t *find_slot(const Intern *table, const char *item)
{
	return table->size == 8	 ? intern_slot(table, item, 8) :
	       table->size == 16 ? intern_slot(table, item, 16) :
				   intern_slot(table, item, table->size);
}

static void rehash(Intern *table, uint32_t slots)
{
	g_free(table->slots);
	table->slots = g_new0(uint32_t, slots);
	table->mask = slots - 1;
	for (uint32_t i = 0; i < table->count; i++)
		*find_slot(table, intern_get(table, i)) = i + 1;
}

static void make_room(Intern *table, uint32_t room, bool is_tree)
{
	table->items = g_realloc_n(table->items, room, table->size);
	if (is_tree) {
		table->first_children = g_renew(uint32_t, table->first_children, room);
		memset(table->first_children + table->room, 0,
		       (room - table->room) * sizeof(uint32_t));
	}
	table->room = room;
}

static void init(Intern *table, size_t item_size, bool is_tree)
{
	g_autofree void *zero = g_malloc0(item_size);

	g_assert(item_size % 8 == 0);
	*table = (Intern){ .size = item_size };
	make_room(table, FIRST_SLOTS / 2, is_tree);
	rehash(table, FIRST_SLOTS);
	intern_add(table, zero);
}

void intern_init(Intern *table, size_t item_size)
{
	init(table, item_size, false);
}

void intern_init_tree(Intern *table, size_t item_size)
{
	init(table, item_size, true);
}

void intern_clear(Intern *table)
{
	g_clear_pointer(&table->slots, g_free);
	g_clear_pointer(&table->first_children, g_free);
	g_clear_pointer(&table->items, g_free);
}

size_t intern_bytes(const Intern *table)
{
	return table->count * table->size +
	       (table->mask + (table->first_children ? table->room : 0)) * sizeof(uint32_t);
}

// Keeps the slots at most half full.
uint32_t intern_insert(Intern *table, uint32_t *slot, const void *item)
{
	memcpy(table->items + table->count * table->size, item, table->size);
	table->hashed += (uintptr_t)slot - (uintptr_t)table->slots <= table->mask * sizeof(*slot);
	*slot = ++table->count;
	if (table->count == table->room)
		make_room(table, 2 * table->room, table->first_children);
	if (table->hashed == (table->mask + 1) / 2)
		rehash(table, 2 * (table->mask + 1));
	return table->count - 1;
}

uint32_t intern_add(Intern *table, const void *item)
{
	uint32_t *slot = find_slot(table, item);
	return *slot ? *slot - 1 : intern_insert(table, slot, item);
}

uint32_t intern_find(const Intern *table, const void *item)
{
	return MAX(*find_slot(table, item), 1) - 1;
}

void intern_append(Intern *table, const void *item)
{
	intern_insert(table, find_slot(table, item), item);
}

static guint hash_id(const void *key)
{
	return (guint)hash_mix(GPOINTER_TO_SIZE(key));
}

GHashTable *idmap_new(GDestroyNotify free_value)
{
	G_STATIC_ASSERT(sizeof(void *) == sizeof(uint64_t));
	return g_hash_table_new_full(hash_id, NULL, NULL, free_value);
}

// Filling a large array spends most of its time on page faults, and huge pages have few.
GArray *array_with_room(size_t element_size, size_t count)
{
	GArray *array = g_array_sized_new(FALSE, TRUE, element_size, count);
	size_t bytes = element_size * count, skipped = -(uintptr_t)array->data % HUGE_PAGE_BYTES;

	if (bytes > MAX_HEAP_BLOCK_BYTES)
		madvise(array->data + skipped, bytes - skipped, MADV_HUGEPAGE);
	return array;
}

size_t count_up_to(GArray *array, size_t key_offset, uint64_t key)
{
	size_t low = 0, high = array->len, size = g_array_get_element_size(array);

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (G_STRUCT_MEMBER(uint64_t, array->data + middle * size, key_offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

typedef struct {
	void *key, *value;
} Entry;

static int by_value(const void *a, const void *b)
{
	const Entry *left = a, *right = b;
	return COMPARE(GPOINTER_TO_SIZE(right->value), GPOINTER_TO_SIZE(left->value)) ?:
		       COMPARE(GPOINTER_TO_SIZE(left->key), GPOINTER_TO_SIZE(right->key));
}

// Sorts a copy: with a lookup in each comparison, ordering every chunk's threads is costly.
GList *idmap_by_value(GHashTable *table)
{
	g_autoptr(GArray) entries = array_new(Entry);
	GHashTableIter iter;
	GList *keys = NULL;

	g_array_set_size(entries, g_hash_table_size(table));
	g_hash_table_iter_init(&iter, table);
	array_each(Entry, entry, entries)
		g_hash_table_iter_next(&iter, &entry->key, &entry->value);
	g_array_sort(entries, by_value);
	for (guint i = entries->len; i-- > 0;)
		keys = g_list_prepend(keys, g_array_index(entries, Entry, i).key);
	return keys;
}
