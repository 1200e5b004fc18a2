// A shop's nightly job, which is slower than it should be.
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 200000, ORDERS = 1500 };

typedef struct {
	unsigned id, cents;
} Item;

static Item catalogue[ITEMS];

// Makes up a catalogue, in no order.
static void load_items(void)
{
	for (unsigned i = 0; i < ITEMS; i++)
		catalogue[i] = (Item){ i * 7919 % ITEMS, 100 + i % 900 };
}

static int by_id(const void *a, const void *b)
{
	return (int)((const Item *)a)->id - (int)((const Item *)b)->id;
}

// Sorts the catalogue by id.
static void sort_items(void)
{
	qsort(catalogue, ITEMS, sizeof(Item), by_id);
}

// Walks the catalogue from its start to the item with this id.
static const Item *find_item(unsigned id)
{
	const Item *item = catalogue;

	while (item->id != id)
		item++;
	return item;
}

// Adds up the day's orders.
static unsigned long price_orders(void)
{
	unsigned long cents = 0;

	for (unsigned order = 0; order < ORDERS; order++)
		cents += find_item(order * 104729 % ITEMS)->cents;
	return cents;
}

int main(void)
{
	load_items();
	sort_items();
	printf("%lu\n", price_orders());
	return 0;
}
