#include "proc/moved_text.h"

#include "abi/records.h"
#include "base/fd.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

// Linkers keep addresses and offsets in step, or start a segment on the next page of the file, or
// on the page where the last one ended. The bytes decide, since only workers may parse the file.
bool find_moved_text(uint32_t tid, Range before, uint64_t start, uint64_t *offset)
{
	uint64_t next = before.offset + before.end - before.start;
	const uint64_t candidates[] = { next + start - before.end, next, next - PAGE_BYTES };
	char in_memory[PAGE_BYTES], in_file[PAGE_BYTES];
	struct iovec local = { in_memory, PAGE_BYTES }, remote = { (void *)start, PAGE_BYTES };
	g_autofree char *path = g_strdup_printf("/proc/%u/exe", tid);
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0) != PAGE_BYTES)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
		*offset = candidates[i];
		if (pread(fd, in_file, PAGE_BYTES, (off_t)*offset) == PAGE_BYTES &&
		    !memcmp(in_memory, in_file, PAGE_BYTES))
			return true;
	}
	return false;
}
