// The files that processes have mapped as code, held open for as long as names may be needed.
// Threads may share all of this.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Binaries Binaries;

typedef struct {
	uint64_t device, inode, size;
	int64_t modified_ns, changed_ns;
} FileIdentity;

// Read-only, but for users, which belongs to the functions below.
typedef struct {
	uint64_t id; // the same whenever this very file is opened again; caches use it as key
	char *path;  // as the process that mapped it knows it
	int fd;	     // -1 if the file could not be opened
	uint32_t uid;
	uint32_t pid; // a process that mapped it; its root may hold debug files
	FileIdentity identity;
	int users;
} Binary;

Binaries *binaries_new(void);
void binaries_free(Binaries *binaries);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binaries, binaries_free)

// Takes fd, which may be -1. Returns a reference.
Binary *binaries_add(Binaries *binaries, int fd, const char *path, uint32_t pid);
// A new reference, or NULL if that binary has been closed or its contents have changed.
Binary *binaries_get(Binaries *binaries, uint64_t id);
bool binaries_has(Binaries *binaries, uint64_t id);

// Closes the files that nobody refers to, so that their disks can be unmounted.
void binaries_close_unused(Binaries *binaries);
size_t binaries_count(Binaries *binaries);

Binary *binary_ref(Binary *binary);
void binary_unref(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_unref)

// False once the file has been overwritten in place: what it holds now is other code.
bool binary_is_intact(const Binary *binary);

// The kernel's vDSO, which is the same in every 64-bit process, as a file. -1 on failure.
int vdso_open(void);
