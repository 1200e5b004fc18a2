// Looks at other processes and their files. Any of this can block for good, on a process that
// holds its memory lock or on a stalled file system, so an expendable worker does it. That
// worker keeps the daemon's privileges and parses nothing that other users wrote: only /proc, and
// the state that root keeps about containers.
#pragma once
#include <glib.h>

typedef enum {
	// (tid, a struct stack, runs, switches) -> (whether the thread has run since, whether the
	// stack was too large, that struct with its regions and their bytes)
	HELPER_READ_STACK,
	// (tid, with arguments) -> (program, arguments, [(start, end, offset, device, inode,
	// path)])
	HELPER_READ_PROCESS,
	// (tid, a process of its mount namespace, that namespace, start, end, inode, Unix time,
	// path)
	// -> () and the file
	HELPER_OPEN_MAPPED,
	// (pid, the binary's owner, path) -> () and the file
	HELPER_OPEN_DEBUG,
	// (cgroup id, tid) -> the text of a cgroup_record
	HELPER_READ_CGROUP,
	// (tid, the address that it waits on) -> the tid of that mutex's owner, or 0
	HELPER_READ_OWNER,
	// (pid, target, device, inode, whether it writes) -> the pid at the pipe's other end or
	// with
	// the file's lock, or 0
	HELPER_FIND_HOLDER,
	// (URLs, build id, most bytes, most seconds) and a pipe that cancels -> errno and the file.
	// The worker gives up its privileges first, and is then of no use for the other calls.
	HELPER_DOWNLOAD,
} HelperOp;

#define MAPPING_TYPE "(tttttay)"

#define HELPER_ROLE "host"
#define HELPER_TIMEOUT_MS 10000

G_GNUC_NORETURN void helper_main(void);
