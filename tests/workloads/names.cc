// Threads and functions whose names are hard to tell from the text around them. Each thread works,
// touches new memory, and sleeps.
#include "truth.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <thread>
#include <vector>

static const size_t ROUNDS = 4, PAGES = 16, PAGE_BYTES = 4096;

template <typename Signature> struct Task {
	FRAME static void work()
	{
		void *memory = mmap(nullptr, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t page = 0; page < PAGES; page++)
			static_cast<volatile char *>(memory)[page * PAGE_BYTES] = 1;
		for (volatile int i = 0; i < 2000000; i = i + 1)
			continue;
	}
};

FRAME static void run(const char *name)
{
	prctl(PR_SET_NAME, name);
	for (size_t round = 0; round < ROUNDS; round++) {
		Task<void (*)(int, char(&)[2])>::work();
		usleep(50000);
	}
}

int main()
{
	std::vector<std::thread> threads;

	for (const char *name : { "pool 1 worker", "[NET 0]", "x", "a;b", "", "face 7", "# 1" })
		threads.emplace_back(run, name);
	for (std::thread &thread : threads)
		thread.join();
}
