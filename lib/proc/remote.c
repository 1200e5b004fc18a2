#include "proc/remote.h"

#include "base/intern.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_FILE_READS 100000
#define KEPT_PAGES 64

static pid_t chosen;
static int chosen_file = -1, reads_left;
static bool uses_pages;
static uint64_t page_addresses[KEPT_PAGES];
static uint8_t pages[KEPT_PAGES][PAGE_BYTES];

void remote_choose(uint32_t tid)
{
	chosen = (pid_t)tid;
	chosen_file = -1;
}

void remote_choose_file(int fd)
{
	chosen_file = fd;
	reads_left = MAX_FILE_READS;
}

void remote_allow(int reads)
{
	reads_left = reads;
}

void remote_use_pages(bool is_on)
{
	uses_pages = is_on;
}

void remote_forget_pages(void)
{
	memset(page_addresses, 0, sizeof(page_addresses));
}

static bool read_file(void *to, size_t bytes, uint64_t address)
{
	reads_left -= reads_left > 0;
	return reads_left && pread(chosen_file, to, bytes, (off_t)address) == (ssize_t)bytes;
}

static bool read_from_page(void *to, size_t bytes, uint64_t address)
{
	uint64_t start = address - address % PAGE_BYTES;
	size_t slot = hash_mix(start) % KEPT_PAGES;

	if (page_addresses[slot] != start)
		page_addresses[slot] = read_file(pages[slot], PAGE_BYTES, start) ? start : 0;
	return page_addresses[slot] && memcpy(to, pages[slot] + (address - start), bytes);
}

bool remote_read(void *to, unsigned long bytes, __u64 address)
{
	struct iovec local = { to, bytes }, remote = { (void *)address, bytes };

	if (chosen_file < 0)
		return process_vm_readv(chosen, &local, 1, &remote, 1, 0) == (ssize_t)bytes;
	return uses_pages && bytes && bytes <= PAGE_BYTES - address % PAGE_BYTES ?
		       read_from_page(to, bytes, address) :
		       read_file(to, bytes, address);
}

uint64_t remote_number(uint64_t address, size_t width)
{
	uint64_t number = 0;

	return remote_read(&number, width, address) ? number : 0;
}

void *remote_copy(uint64_t address, uint64_t size, uint64_t limit)
{
	g_autofree char *copy = size <= limit ? g_malloc(size + 1) : NULL;

	if (!copy || !remote_read(copy, size, address))
		return NULL;
	copy[size] = '\0';
	return g_steal_pointer(&copy);
}

// A read that reaches an unmapped page fails, but leaves what came before.
char *remote_string(char *text, size_t size, uint64_t address)
{
	remote_read(memset(text, 0, size), size - 1, address);
	return text;
}
