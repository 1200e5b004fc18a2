#include "elf/binary.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/intern.h"
#include "base/stalls.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct Binaries {
	GMutex lock;
	GHashTable *open; // ID(id) to Binary
};

static void binary_free(void *item)
{
	Binary *binary = item;

	close_later(&binary->fd);
	g_free(binary->path);
	g_free(binary);
}

Binaries *binaries_new(void)
{
	Binaries *binaries = g_new0(Binaries, 1);

	g_mutex_init(&binaries->lock);
	binaries->open = idmap_new(binary_free);
	return binaries;
}

void binaries_free(Binaries *binaries)
{
	g_hash_table_unref(binaries->open);
	g_mutex_clear(&binaries->lock);
	g_free(binaries);
}

// From the kernel's cache, so that a stalled file server cannot hold us up.
static bool identify(int fd, FileIdentity *identity, uint32_t *uid)
{
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status))
		return false;
	*identity = (FileIdentity){
		.device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
		.inode = status.stx_ino,
		.size = status.stx_size,
		.modified_ns = status.stx_mtime.tv_sec * SECOND + status.stx_mtime.tv_nsec,
		.changed_ns = status.stx_ctime.tv_sec * SECOND + status.stx_ctime.tv_nsec,
	};
	*uid = status.stx_uid;
	return true;
}

// Not the build id, which anyone can copy into another file.
static uint64_t id_of(const FileIdentity *identity, const char *path)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint64_t digest[4];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)identity, sizeof(*identity));
	g_checksum_update(checksum, (const guchar *)path, -1);
	g_checksum_get_digest(checksum, (guint8 *)digest, &size);
	return digest[0] ?: 1;
}

Binary *binaries_add(Binaries *binaries, int fd, const char *path, uint32_t pid)
{
	Binary fresh = { .fd = fd, .pid = pid };

	if (!identify(fd, &fresh.identity, &fresh.uid))
		close_later(&fresh.fd);
	fresh.id = id_of(&fresh.identity, path);

	g_mutex_lock(&binaries->lock);
	Binary *binary = g_hash_table_lookup(binaries->open, ID(fresh.id));
	if (!binary) {
		binary = g_memdup2(&fresh, sizeof(fresh));
		binary->path = g_strdup(path);
		fresh.fd = -1;
		g_hash_table_insert(binaries->open, ID(fresh.id), binary);
	}
	g_atomic_int_set(&binary->pid, pid);
	binary_ref(binary);
	g_mutex_unlock(&binaries->lock);
	close_later(&fresh.fd);
	return binary;
}

Binary *binaries_get(Binaries *binaries, uint64_t id)
{
	g_mutex_lock(&binaries->lock);
	Binary *found = g_hash_table_lookup(binaries->open, ID(id));
	g_autoptr(Binary) binary = found ? binary_ref(found) : NULL;
	g_mutex_unlock(&binaries->lock);

	return binary && binary_is_intact(binary) ? g_steal_pointer(&binary) : NULL;
}

bool binaries_has(Binaries *binaries, uint64_t id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	return g_hash_table_contains(binaries->open, ID(id));
}

static gboolean is_unused(void *id, void *binary, void *unused)
{
	return !g_atomic_int_get(&((Binary *)binary)->users);
}

void binaries_close_unused(Binaries *binaries)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	g_hash_table_foreach_remove(binaries->open, is_unused, NULL);
}

size_t binaries_count(Binaries *binaries)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binaries->lock);
	return g_hash_table_size(binaries->open);
}

Binary *binary_ref(Binary *binary)
{
	g_atomic_int_inc(&binary->users);
	return binary;
}

void binary_unref(Binary *binary)
{
	g_atomic_int_add(&binary->users, -1);
}

// Not the change time, which moves when the file is only renamed or unlinked.
bool binary_is_intact(const Binary *binary)
{
	FileIdentity now;
	uint32_t uid;

	return identify(binary->fd, &now, &uid) && now.size == binary->identity.size &&
	       now.modified_ns == binary->identity.modified_ns;
}

int vdso_open(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return -1;

	// The section headers are the last thing in it.
	ssize_t size = (ssize_t)header->e_shoff + (ssize_t)header->e_shnum * header->e_shentsize;
	auto_fd fd = memfd_create("vdso", MFD_CLOEXEC);
	return fd >= 0 && write(fd, header, size) == size ? fd_steal(&fd) : -1;
}
