// Workers that do equal work in rounds, and wait for each other after each.
//
//   crew ROUNDS WORKERS [CPU]...     pins each worker to its CPU, if there is one
#include "truth.h"

#include <sched.h>
#include <sys/mman.h>

#define MAX_WORKERS 64
#define TILE_BYTES ((size_t)256 << 10)

static pthread_barrier_t round_end;
static int rounds;

static FRAME void load_tile(char *tile)
{
	memset(tile, 1, TILE_BYTES);
}

static FRAME void blur(void)
{
	burn(60 * MS);
}

static FRAME void sharpen(void)
{
	burn(30 * MS);
}

static FRAME void wait_for_others(void)
{
	pthread_barrier_wait(&round_end);
}

static FRAME void *work(void *unused)
{
	char *tiles = mmap(NULL, rounds * TILE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(tiles, rounds * TILE_BYTES, MADV_NOHUGEPAGE);
	for (int i = 0; i < rounds; i++) {
		load_tile(tiles + i * TILE_BYTES);
		blur();
		sharpen();
		wait_for_others();
	}
	return unused;
}

static pthread_t start_worker(const char *cpu)
{
	pthread_attr_t attributes;
	pthread_t thread;
	cpu_set_t set;

	pthread_attr_init(&attributes);
	if (cpu) {
		CPU_ZERO(&set);
		CPU_SET(strtol(cpu, NULL, 10), &set);
		pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	}
	if (pthread_create(&thread, &attributes, work, NULL))
		abort();
	pthread_setname_np(thread, "worker");
	return thread;
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	pthread_t workers[MAX_WORKERS];

	if (count < 1 || count > MAX_WORKERS)
		return 2;
	rounds = (int)strtol(argv[1], NULL, 10);
	pthread_barrier_init(&round_end, NULL, count);
	for (int i = 0; i < count; i++)
		workers[i] = start_worker(3 + i < argc ? argv[3 + i] : NULL);
	for (int i = 0; i < count; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
