// A small shop with something for each view of the web UI: threads that compute, share a lock and
// wake each other, one rare stall, a child process, and names that hold markup.
#include "truth.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/wait.h>

#define CLERKS 3
#define ORDERS 90
#define STALLED_ORDER 60

// A macro, so that the time is the caller's own.
#define WORK(ms)                                                      \
	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + (ms)*MS; \
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)                  \
		for (volatile int step = 0; step < 60000; step++)

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t orders;
static _Atomic int taken;
static bool has_markup;

FRAME static void parse_json(void)
{
	WORK(3);
}

FRAME static void check_signature(void)
{
	WORK(2);
}

FRAME static void read_order(void)
{
	parse_json();
	check_signature();
}

FRAME static void sync_ledger(void)
{
	usleep(14000);
}

FRAME static void reserve_stock(void)
{
	pthread_mutex_lock(&stock_lock);
	sync_ledger();
	pthread_mutex_unlock(&stock_lock);
}

FRAME static void reload_prices(void)
{
	for (int i = 0; i < 80; i++)
		parse_json();
}

FRAME static void format_line(void)
{
	WORK(2);
}

FRAME void marked_up(void) __asm__("\"<img src=x onerror=alert(1)>&amp;</script><!--\"");
FRAME void marked_up(void)
{
	WORK(4);
}

FRAME static void print_receipt(void)
{
	int printer = open("/dev/null", O_WRONLY);

	for (int line = 0; line < 3; line++) {
		format_line();
		if (write(printer, "line\n", 5) < 0)
			abort();
	}
	close(printer);
	close(open("/no/such/coupon", O_RDONLY));
	if (has_markup)
		marked_up();
}

FRAME static void handle_order(int number)
{
	read_order();
	if (number == STALLED_ORDER)
		reload_prices();
	reserve_stock();
	print_receipt();
}

FRAME static void *run_clerk(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (int number; !sem_wait(&orders) && (number = taken++) < ORDERS;)
		handle_order(number);
	return NULL;
}

FRAME static void hire_clerks(pthread_t *clerks)
{
	char *names[CLERKS] = { "clerk-1", "clerk-2", has_markup ? "<b>clerk</b>&\"" : "clerk-3" };

	for (int i = 0; i < CLERKS; i++)
		pthread_create(&clerks[i], NULL, run_clerk, names[i]);
}

FRAME static void take_orders(void)
{
	for (int i = 0; i < ORDERS + CLERKS; i++) {
		sem_post(&orders);
		poll(NULL, 0, i % 15 == 14 ? 200 : 8);
	}
}

FRAME static pid_t start_backup(void)
{
	pid_t child = fork();

	if (!child)
		_exit(execlp("sh", "sh", "-c",
			     "sleep 0.5; head -c 1000000 /dev/urandom | gzip >/dev/null", NULL));
	return child;
}

int main(int argc, char **argv)
{
	pthread_t clerks[CLERKS];
	pid_t backup = start_backup();

	has_markup = argc > 1;
	sem_init(&orders, 0, 0);
	hire_clerks(clerks);
	take_orders();
	for (int i = 0; i < CLERKS; i++)
		pthread_join(clerks[i], NULL);
	waitpid(backup, NULL, 0);
	return 0;
}
