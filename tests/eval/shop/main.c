//     shop FAULT SECONDS [FAULT]...
// Each SIGUSR1 goes on to the next of those.
#include "shop.h"

#include <poll.h>
#include <signal.h>

#define CLERKS 3

const char *fault;
static int64_t end_ns;
static char **later_faults;

static void take_next_fault(int number)
{
	fault = *later_faults ? *later_faults++ : fault;
}

FRAME static void request_handle(unsigned number)
{
	Request request;

	request_make(&request, number);
	request_parse(&request);
	session_sign(&request);
	session_store(&request);
	asset_check(&request);
	comment_clean(&request);
	stock_reserve(&request);
	cart_price(&request);
	page_render(&request);
	page_compress(&request);
	page_send(&request);
}

FRAME static void *event_loop(void *unused)
{
	struct timespec pause = { 0, has_fault("convoy") ? 2 * MS : MS / 10 };

	for (unsigned number = 0; now_on(CLOCK_MONOTONIC) < end_ns; number++) {
		request_handle(number);
		if (number % 10 == 5)
			sidebar_refresh();
		if (number % 400 == 200)
			admin_search();
		ppoll(NULL, 0, &pause, NULL);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	fault = argv[1];
	later_faults = argv + 3;
	signal(SIGUSR1, take_next_fault);
	catalog_load();
	end_ns = now_on(CLOCK_MONOTONIC) + strtoll(argv[2], NULL, 10) * 1000 * MS;
	for (int i = 0; has_fault("convoy") && i < CLERKS; i++)
		pthread_create(&thread, NULL, i ? event_loop : stock_sync, NULL);
	event_loop(NULL);
	return 0;
}
