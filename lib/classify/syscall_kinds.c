#include "classify/syscall_kinds.h"

#include "base/text.h"

enum first_argument syscall_first_argument(const char *name)
{
	static const char on_descriptors[] =
		"read readv pread64 preadv* recv* accept accept4 getdents* splice fsync fdatasync "
		"sync_file_range syncfs fallocate ftruncate ioctl copy_file_range";

	if (text_matches_glob("epoll_wait epoll_pwait*", name))
		return FIRST_EPOLL;
	return text_matches_glob(on_descriptors, name) || syscall_sends(name) ||
			       syscall_locks_file(name) ?
		       FIRST_DESCRIPTOR :
		       FIRST_OTHER;
}

bool syscall_sends(const char *name)
{
	return text_matches_glob("write writev pwrite* send* vmsplice connect", name);
}

bool syscall_locks_file(const char *name)
{
	return text_matches_glob("flock fcntl", name);
}

bool syscall_awaits_signal(const char *name)
{
	return text_matches_glob("pause rt_sigsuspend rt_sigtimedwait", name);
}
