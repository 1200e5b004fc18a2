// A small web shop, whose features each come in a healthy and a faulty form.
#pragma once
#include "../../workloads/truth.h"

#include <stdbool.h>

#define PAGE_BYTES 4096

typedef struct {
	char query[1024];
	char page[PAGE_BYTES];
	size_t page_length;
	unsigned number;
} Request;

// The fault that is switched on, or "healthy".
extern const char *fault;

static inline bool has_fault(const char *name)
{
	return !strcmp(fault, name);
}

// work.c
void catalog_load(void);
void request_make(Request *request, unsigned number);
void request_parse(Request *request);
void cart_price(Request *request);
void page_render(Request *request);
void page_compress(Request *request);
void page_send(Request *request);

// features.c
void asset_check(const Request *request);
void comment_clean(const Request *request);
void session_sign(const Request *request);
void session_store(const Request *request);
void stock_reserve(const Request *request);
void admin_search(void);
void sidebar_refresh(void);
void *stock_sync(void *unused);
