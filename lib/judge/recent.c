#include "judge/recent.h"

#include "base/clock.h"

#define SMALL_TABLE 4096
// Each live thread is seen in every chunk, so it never has to start anew.
#define MIN_AGE_NS (20 * SECOND)

void recent_init(Recent *recent, size_t item_size)
{
	*recent = (Recent){ idmap_new(g_free), idmap_new(g_free), item_size };
}

void recent_clear(Recent *recent)
{
	g_hash_table_unref(recent->young);
	g_hash_table_unref(recent->old);
}

void *recent_find(Recent *recent, uint64_t key)
{
	void *item = g_hash_table_lookup(recent->young, ID(key));

	if (!item && g_hash_table_steal_extended(recent->old, ID(key), NULL, &item))
		g_hash_table_insert(recent->young, ID(key), item);
	return item;
}

void *recent_get(Recent *recent, uint64_t key)
{
	void *item = recent_find(recent, key);

	if (!item)
		g_hash_table_insert(recent->young, ID(key), item = g_malloc0(recent->item_size));
	return item;
}

void recent_age(Recent *recent, int64_t now_ns)
{
	if (g_hash_table_size(recent->young) < SMALL_TABLE || now_ns - recent->aged_ns < MIN_AGE_NS)
		return;
	g_hash_table_unref(recent->old);
	recent->old = recent->young;
	recent->young = idmap_new(g_free);
	recent->aged_ns = now_ns;
}
