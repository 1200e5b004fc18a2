#include "sourcecode/roots.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/intern.h"
#include "base/text.h"
#include "proc/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MAX_ROOTS 64
#define MAX_DEPTH 64
// A checkout changes under a server.
#define INDEX_LIFE_NS (30 * SECOND)

typedef struct {
	char *prefix; // its real path, which ends in a slash
	int fd;
} Root;

struct SourceRoots {
	GArray *all;
	GMutex lock;	   // for the rest
	GHashTable *index; // a file's name to the paths that have it
	size_t entries;
	int64_t indexed_ns;
};

static void root_clear(void *root)
{
	g_free(((Root *)root)->prefix);
	close(((Root *)root)->fd);
}

static bool add_root(SourceRoots *roots, const char *folder, GError **err)
{
	g_autofree char *real = realpath(folder, NULL);
	Root root = { .fd = real ? open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1 };

	if (root.fd < 0)
		return fail(err, ERROR_USAGE,
			    "--source-root: cannot open %s: %s; name the folder of a checkout",
			    folder, g_strerror(errno));
	root.prefix = g_strconcat(real, real[1] ? "/" : "", NULL);
	g_array_append_val(roots->all, root);
	return true;
}

SourceRoots *roots_new(const GPtrArray *folders, GError **err)
{
	g_autoptr(SourceRoots) roots = g_new0(SourceRoots, 1);

	g_mutex_init(&roots->lock);
	roots->all = array_new(Root);
	g_array_set_clear_func(roots->all, root_clear);
	roots->index = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					     (GDestroyNotify)g_ptr_array_unref);
	if (folders->len > MAX_ROOTS)
		return fail_null(err, ERROR_USAGE, "--source-root: name at most %d", MAX_ROOTS);
	for (guint i = 0; i < folders->len; i++)
		if (!add_root(roots, folders->pdata[i], err))
			return NULL;
	return g_steal_pointer(&roots);
}

void roots_free(SourceRoots *roots)
{
	g_array_unref(roots->all);
	g_hash_table_unref(roots->index);
	g_mutex_clear(&roots->lock);
	g_free(roots);
}

static void index_file(SourceRoots *roots, char *path)
{
	GPtrArray *paths = g_hash_table_lookup(roots->index, text_basename(path));

	if (!paths) {
		paths = g_ptr_array_new_full(1, g_free);
		g_hash_table_insert(roots->index, (void *)text_basename(path), paths);
	}
	g_ptr_array_add(paths, path);
}

// Hidden entries hold version control and secrets. Links to folders are not followed.
static void index_folder(SourceRoots *roots, int parent, const char *name, const char *prefix,
			 int depth)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder)
		return fd_clear(&fd);
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		if (++roots->entries > MAX_ROOT_FILES)
			break;
		if (entry->d_type != DT_DIR)
			index_file(roots, g_strconcat(prefix, entry->d_name, NULL));
		if (depth < MAX_DEPTH && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)) {
			g_autofree char *inner = g_strconcat(prefix, entry->d_name, "/", NULL);
			index_folder(roots, fd, entry->d_name, inner, depth + 1);
		}
	}
	closedir(folder);
}

static void refresh_index(SourceRoots *roots)
{
	if (roots->indexed_ns && monotonic_ns() - roots->indexed_ns < INDEX_LIFE_NS)
		return;
	g_hash_table_remove_all(roots->index);
	roots->entries = 0;
	array_each(const Root, root, roots->all)
		index_folder(roots, root->fd, ".", root->prefix, 0);
	roots->indexed_ns = monotonic_ns();
}

// The kernel refuses any link that would lead out of the root, even one that changes meanwhile.
static int open_inside(const SourceRoots *roots, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS };
	int fd = -1;

	array_each(const Root, root, roots->all)
		if (fd < 0 && g_str_has_prefix(path, root->prefix))
			fd = reopen_if_regular((int)syscall(SYS_openat2, root->fd,
							    path + strlen(root->prefix), &how,
							    sizeof(how)));
	return fd;
}

// How many names two paths share at their ends. Both begin with a slash.
static int shared_names(const char *a, const char *b)
{
	int names = 0;

	for (const char *i = strchr(a, 0), *j = strchr(b, 0); i > a && j > b && *--i == *--j;)
		names += *i == '/';
	return names;
}

// Whether one path is the other's end, so that no folder contradicts.
static bool is_whole(const SourceRoots *roots, const char *path, const char *built)
{
	array_each(const Root, root, roots->all)
		if (g_str_has_prefix(path, root->prefix) &&
		    g_str_has_suffix(built, path + strlen(root->prefix) - 1))
			return true;
	return g_str_has_suffix(path, built);
}

// Roots can overlap, and links give a file several paths.
static bool is_new_file(const SourceRoots *roots, const char *path, GArray *seen)
{
	auto_fd fd = open_inside(roots, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return false;
	array_each(const struct stat, other, seen)
		if (other->st_dev == status.st_dev && other->st_ino == status.st_ino)
			return false;
	g_array_append_val(seen, status);
	return true;
}

typedef struct {
	const char *path;
	int score; // twice the names shared, and one more if it is whole
} Candidate;

static int by_score(const void *left, const void *right)
{
	const Candidate *a = left, *b = right;
	return COMPARE(b->score, a->score) ?: strcmp(a->path, b->path);
}

RootMatches roots_match(SourceRoots *roots, const char *built_path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roots->lock);
	g_autofree char *slashed = g_strdelimit(g_strconcat("/./", built_path, NULL), "\\", '/');
	g_autofree char *built = g_canonicalize_filename(slashed, "/");
	g_autoptr(GArray) candidates = array_new(Candidate);
	g_autoptr(GArray) seen = array_new(struct stat);
	int best = 0;

	refresh_index(roots);
	RootMatches matches = { g_ptr_array_new_with_free_func(g_free),
				.is_partial = roots->entries > MAX_ROOT_FILES };
	const GPtrArray *paths = g_hash_table_lookup(roots->index, text_basename(built));
	for (guint i = 0; paths && i < paths->len; i++) {
		const char *path = paths->pdata[i];
		Candidate candidate = { path, 2 * shared_names(path, built) +
						      is_whole(roots, path, built) };
		g_array_append_val(candidates, candidate);
	}
	g_array_sort(candidates, by_score);
	array_each(const Candidate, candidate, candidates) {
		if (candidate->score < best || !is_new_file(roots, candidate->path, seen))
			continue;
		best = candidate->score;
		g_ptr_array_add(matches.paths, g_strdup(candidate->path));
	}
	matches.is_certain = best / 2 > 1 && best % 2;
	return matches;
}

char *roots_read(const SourceRoots *roots, const char *path, int64_t *modified_s, GError **err)
{
	auto_fd fd = open_inside(roots, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return fail_null(err, ERROR_NOT_FOUND, "is no readable file inside the roots");
	g_autoptr(GString) bytes = read_up_to(fd, MAX_SOURCE_BYTES + 1);
	if (!bytes || bytes->len > MAX_SOURCE_BYTES)
		return fail_null(err, ERROR_TOO_LARGE, "is larger than %u MiB, the limit",
				 MAX_SOURCE_BYTES >> 20);
	*modified_s = status.st_mtime;
	g_autofree char *text = text_decode(bytes->str, bytes->len);
	return text ? g_utf8_make_valid(text, -1) :
		      fail_null(err, ERROR_FAILED, "is not text; save it as UTF-8");
}
