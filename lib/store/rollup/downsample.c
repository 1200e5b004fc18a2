#include "store/rollup/downsample.h"

#include <math.h>
#include <stdbool.h>

#define SEARCH_STEPS 40

typedef struct {
	guint first, length;
	uint64_t weight;
} Group;

static int by_group_and_order(const void *left, const void *right)
{
	const Item *a = left, *b = right;
	return COMPARE(a->group, b->group) ?: COMPARE(a->order, b->order);
}

static GArray *find_groups(const GArray *items)
{
	GArray *groups = array_new(Group);
	const Item *all = (const Item *)items->data;

	for (guint i = 0; i < items->len; i++) {
		if (!i || all[i].group != all[i - 1].group)
			g_array_append_vals(groups, &(Group){ i }, 1);
		Group *group = &g_array_index(groups, Group, groups->len - 1);
		group->length++;
		group->weight += all[i].weight;
	}
	return groups;
}

// By the square root, so that a light group still has some shape.
static guint quota(const Group *group, double generosity)
{
	return (guint)fmin(group->length, 1 + generosity * sqrt((double)group->weight));
}

static double find_generosity(const GArray *groups, size_t wanted)
{
	double low = 1e-9, high = 1e9;

	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = sqrt(low * high);
		size_t extra = 0;
		array_each(const Group, group, groups)
			extra += quota(group, middle) - 1;
		*(extra > wanted ? &high : &low) = middle;
	}
	return low;
}

static uint64_t part(uint64_t total, uint64_t index, uint64_t parts)
{
	return (unsigned __int128)total * index / parts;
}

// Points at even distances through the light items' weight, from a random start, pick the ones that
// stay. Each point stands for an equal part of them all.
static void pick_light(const Item *items, guint length, uint64_t step, GRand *random, GArray *out)
{
	Item light = {};

	for (const Item *item = items; item < items + length; item++) {
		light.weight += item->weight < step ? item->weight : 0;
		light.count += item->weight < step ? item->count : 0;
	}
	uint64_t points = (light.weight + step - 1) / step, passed = 0, taken = 0;
	uint64_t spacing = light.weight / MAX(points, 1);
	uint64_t phase = (uint64_t)(g_rand_double(random) * (double)spacing);
	for (const Item *item = items; item < items + length; item++) {
		uint64_t from = taken;
		passed += item->weight < step ? item->weight : 0;
		while (taken < points && phase + part(light.weight, taken, points) < passed)
			taken++;
		if (taken == from)
			continue;
		Item picked = *item;
		picked.weight = part(light.weight, taken, points) -
				part(light.weight, from, points);
		picked.count = part(light.count, taken, points) - part(light.count, from, points);
		picked.variance = (double)picked.weight * (double)picked.weight;
		g_array_append_val(out, picked);
	}
}

void downsample(GArray *items, size_t wanted)
{
	g_array_sort(items, by_group_and_order);
	g_autoptr(GArray) groups = find_groups(items);
	g_autoptr(GArray) out = array_new(Item);
	double generosity = find_generosity(groups, wanted);
	g_autoptr(GRand) random = g_rand_new_with_seed(items->len);

	array_each(const Group, group, groups) {
		const Item *first = &g_array_index(items, Item, group->first);
		guint room = quota(group, generosity);
		uint64_t step = room == group->length ? 1 : group->weight / room + 1;
		for (const Item *item = first; item < first + group->length; item++)
			if (item->weight >= step)
				g_array_append_vals(out, item, 1);
		pick_light(first, group->length, step, random, out);
	}
	g_array_append_vals(g_array_set_size(items, 0), out->data, out->len);
}
