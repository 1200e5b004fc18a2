// Opens files that other processes use, without being led astray by them. These can block.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Takes an O_PATH descriptor, which may be -1. -1 unless that is of a regular file.
int reopen_if_regular(int path_fd);
// A regular file at path, where symbolic links cannot leave root. -1 if there is none.
int open_beneath(const char *root, const char *path);

typedef struct {
	uint32_t tid;
	uint32_t neighbour; // another process in mount_ns, in case tid is gone
	uint32_t mount_ns;
	uint64_t start, end, inode;
	int64_t mapped_ns; // Unix time
	const char *path;
} MappedFile;

// Its inode, or 0.
uint32_t mount_namespace_of(uint32_t pid);
// The very file that was mapped, or -1: never another one that has taken its name.
int open_mapped(const MappedFile *file);

// path as pid sees it, or else as we do, if owner could read it too.
int open_for_owner(uint32_t pid, uint32_t owner, const char *path);

// Up to limit bytes of /proc/TID/NAME, or NULL.
GString *read_proc(uint32_t tid, const char *name, size_t limit);
GString *read_up_to(int fd, size_t limit);

// Removes what the kernel appends to the path of an unlinked file.
void strip_deleted(char *path);
