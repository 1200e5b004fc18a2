// What every request rightly does.
#include "shop.h"

#include <fcntl.h>
#include <math.h>
#include <zlib.h>

#define PRODUCTS 4096
#define CART_ITEMS 60

typedef struct {
	char name[24];
	double price;
} Product;

static Product catalog[PRODUCTS];
static __thread const Product *cart[CART_ITEMS];
static __thread double cart_total;
static int sink;

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

FRAME void catalog_load(void)
{
	for (unsigned i = 0; i < PRODUCTS; i++) {
		snprintf(catalog[i].name, sizeof(catalog[i].name), "p%x", i * 2654435761u);
		catalog[i].price = 1 + i % 97;
	}
	qsort(catalog, PRODUCTS, sizeof(Product), by_name);
	sink = open("/dev/null", O_WRONLY);
}

FRAME void request_make(Request *request, unsigned number)
{
	char *at = request->query;

	request->number = number;
	for (unsigned i = 0; i < CART_ITEMS; i++)
		at = stpcpy(stpcpy(at, catalog[(number * 31 + i * 67) % PRODUCTS].name), "&");
}

FRAME static const Product *product_find(const char *name)
{
	return bsearch(name, catalog, PRODUCTS, sizeof(Product), by_name);
}

FRAME void request_parse(Request *request)
{
	char *rest = request->query;

	for (int i = 0; i < CART_ITEMS; i++)
		cart[i] = product_find(strsep(&rest, "&"));
}

FRAME static double discount_for(const Product *product, int quantity)
{
	return pow(0.99, quantity) * log(product->price + 1);
}

FRAME void cart_price(Request *request)
{
	cart_total = 0;
	for (int i = 0; i < CART_ITEMS; i++)
		cart_total += cart[i]->price * discount_for(cart[i], i + (int)request->number % 5);
}

FRAME static size_t row_render(char *to, const Product *product)
{
	return snprintf(to, 60, "<tr><td>%s<td>%d</tr>\n", product->name, (int)product->price);
}

FRAME void page_render(Request *request)
{
	request->page_length = snprintf(request->page, 60, "<h1>%.2f</h1>\n", cart_total);
	for (int i = 0; i < CART_ITEMS; i++)
		request->page_length += row_render(request->page + request->page_length, cart[i]);
}

FRAME void page_compress(Request *request)
{
	static __thread z_stream stream;
	unsigned char packed[PAGE_BYTES];

	if (stream.state)
		deflateReset(&stream);
	else
		deflateInit2(&stream, 1, Z_DEFLATED, 10, 2, Z_DEFAULT_STRATEGY);
	stream.next_in = (unsigned char *)request->page;
	stream.avail_in = request->page_length;
	stream.next_out = packed;
	stream.avail_out = sizeof(packed);
	deflate(&stream, Z_FINISH);
	memcpy(request->page, packed, request->page_length = stream.total_out);
}

FRAME void page_send(Request *request)
{
	if (write(sink, request->page, request->page_length) < 0)
		abort();
}
