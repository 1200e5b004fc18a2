#include "proc/remote.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_FILE_READS 100000

static pid_t chosen;
static int chosen_file = -1, reads_left;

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

bool remote_read(void *to, unsigned long bytes, __u64 address)
{
	struct iovec local = { to, bytes }, remote = { (void *)address, bytes };

	if (chosen_file < 0)
		return process_vm_readv(chosen, &local, 1, &remote, 1, 0) == (ssize_t)bytes;
	reads_left -= reads_left > 0;
	return reads_left && pread(chosen_file, to, bytes, (off_t)address) == (ssize_t)bytes;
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
