// What a wait was for, and what the process's sockets say about its work at that moment.
#pragma once
#include <linux/types.h>

#define WAITED_NAME_BYTES 192
#define SYSCALL_NUMBERS 512
#define ASKED_DESCRIPTORS 64
// One look at a process's table of descriptors covers so many sockets.
#define MAX_SOCKETS 64

// What a syscall's first argument is.
enum first_argument { FIRST_OTHER, FIRST_DESCRIPTOR, FIRST_EPOLL };

// Stored as numbers: only ever add at the end.
enum target {
	TARGET_NONE,
	TARGET_FILE,
	TARGET_PIPE,   // or a pair of sockets
	TARGET_DEVICE, // such as a terminal
	TARGET_EVENTS, // eventfd, inotify and their like
	TARGET_LISTENER,
	TARGET_CLIENT,	 // a socket that was accepted
	TARGET_SERVER,	 // one that was connected
	TARGET_DATAGRAM, // one that is neither
	TARGET_TASK,	 // which another task awaits
};

enum waited_flags {
	// Of the wait.
	WAITED_ON_LISTENER = 1 << 0,
	WAITED_ON_CLIENT = 1 << 1,
	WAITED_IN_EPOLL = 1 << 2,
	// Of its target.
	WAITED_ASKED = 1 << 3,	  // a server that has not answered, or whose answer is unread
	WAITED_ANSWERED = 1 << 4, // what the other end has sent is unread
	WAITED_LOCAL = 1 << 5,	  // its other end is on this host
	WAITED_FULL = 1 << 6,	  // it has not taken what was written to it
	WAITED_NAME_CUT = 1 << 7, // a path lacks its start
	// Of the thread and its process.
	WAITED_HAS_SENT = 1 << 8, // the thread has written to a TCP socket in its life
	WAITED_ONLY_THREAD = 1 << 9,
	WAITED_HAS_LISTENER = 1 << 10,
	WAITED_OWES = 1 << 11, // a request from before the wait has no answer
};

// A cgroup's limit, which is set that many levels above the thread's own cgroup.
struct limit {
	__u64 amount, period_ns;
	__u64 levels;
};

// A connection has the same id at both ends. A service is a port and its network namespace, or a
// hash of a socket's path.
struct waited {
	__u16 target, flags;
	__u16 family, port;
	__u32 service, own_service; // that it waits for, and one that the process offers
	__u64 id;		    // of the connection, or the inode of a pipe or a file
	__u64 owed_id;
	__u64 upstream_id; // of one of the process's connections to a server, awaited or not
	__u64 asked_ns;	   // when the server was last written to; 0 if unknown
	__u64 owed_ns;	   // when the oldest request came; 0 if unknown
	struct limit quota, memory;
	__u32 device, holder_pid; // user space fills in the second
	__u8 address[16];
	// A socket's path, or a file's components from the last to the first, each with a NUL.
	char name[WAITED_NAME_BYTES];
};
