// The tutorial's program: four clerks who take orders, with faults to find.
//
//   checkout               takes orders until it is stopped; SIGUSR1 starts a refund
//   checkout N             takes N orders
//   checkout N --coupons   the same with a new feature, which is slow
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// Keeps the compiler from merging these small functions, as it would not real ones.
#define FUNCTION __attribute__((noinline)) static

enum { CLERKS = 4 };

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long orders_left, orders_done, stock, ledger_lines, coupons;
static atomic_bool wants_refund, has_coupons;

// Stands for a write to a slow disk.
FUNCTION void write_ledger(void)
{
	pthread_mutex_lock(&ledger_lock);
	usleep(20000);
	pthread_mutex_unlock(&ledger_lock);
	ledger_lines++;
}

// Takes one item off the shelf, and writes that down.
FUNCTION void reserve_stock(void)
{
	pthread_mutex_lock(&stock_lock);
	write_ledger();
	pthread_mutex_unlock(&stock_lock);
	stock--;
}

// Puts an item back. It takes the two locks in the other order.
FUNCTION void refund(void)
{
	pthread_mutex_lock(&ledger_lock);
	usleep(100000);
	pthread_mutex_lock(&stock_lock);
	pthread_mutex_unlock(&stock_lock);
	pthread_mutex_unlock(&ledger_lock);
	stock++;
}

// Stands for asking another service.
FUNCTION void check_coupon(void)
{
	usleep(150000);
	coupons++;
}

FUNCTION void handle_order(void)
{
	if (atomic_exchange(&wants_refund, 0))
		refund();
	if (has_coupons)
		check_coupon();
	reserve_stock();
	orders_done++;
}

FUNCTION void *run_clerk(void *unused)
{
	while (orders_left-- > 0)
		handle_order();
	return NULL;
}

static void on_signal(int number)
{
	wants_refund = 1;
}

int main(int argc, char **argv)
{
	pthread_t clerks[CLERKS];

	orders_left = argc > 1 ? strtol(argv[1], NULL, 10) : 1L << 30;
	has_coupons = argc > 2;
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < CLERKS; i++)
		pthread_create(&clerks[i], NULL, run_clerk, NULL);
	for (int i = 0; i < CLERKS; i++)
		pthread_join(clerks[i], NULL);
	return 0;
}
