#include "proc/remote.h"

#include <sys/uio.h>

static pid_t chosen;

void remote_choose(uint32_t tid)
{
	chosen = (pid_t)tid;
}

bool remote_read(void *to, unsigned long bytes, __u64 address)
{
	struct iovec local = { to, bytes }, remote = { (void *)address, bytes };
	return process_vm_readv(chosen, &local, 1, &remote, 1, 0) == (ssize_t)bytes;
}
