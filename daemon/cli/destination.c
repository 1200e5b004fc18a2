#include "cli/destination.h"

#include "base/fd.h"
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_standard(const char *path)
{
	return !path || !strcmp(path, "-");
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool spares(const struct stat *output, const char *path, const char *input, GError **err)
{
	struct stat status;

	if ((is_standard(input) ? fstat(STDIN_FILENO, &status) : stat(input, &status)) ||
	    !is_same_file(output, &status))
		return true;
	return fail(err, ERROR_USAGE,
		    "%s is also an input of this command (%s); write to another file",
		    is_standard(path) ? "standard output" : path,
		    is_standard(input) ? "standard input" : input);
}

bool destination_check(const char *path, const Options *options, const char *const *inputs,
		       GError **err)
{
	g_autoptr(GPtrArray) named = options_input_files(options);
	struct stat output;

	// A terminal or a socket is rightly both read and written.
	if ((is_standard(path) ? fstat(STDOUT_FILENO, &output) : stat(path, &output)) ||
	    !S_ISREG(output.st_mode))
		return true;
	for (; *inputs; inputs++)
		g_ptr_array_add(named, (void *)*inputs);
	for (guint i = 0; i < named->len; i++)
		if (!spares(&output, path, named->pdata[i], err))
			return false;
	return true;
}

static bool cannot_write(const char *path, GError **err)
{
	return fail(err, ERROR_FAILED, "cannot write %s: %s; choose another place with -o", path,
		    g_strerror(errno));
}

// It appends, because a descriptor's file may hold earlier output.
static bool write_in_place(const char *path, GBytes *bytes, bool is_private, GError **err)
{
	auto_fd fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY,
			  is_private ? 0600 : 0666);
	g_autoptr(FILE) out = fd < 0 ? NULL : fdopen(fd, "a");

	if (!out)
		return cannot_write(path, err);
	fd = -1;
	return output_bytes(out, bytes, is_private, err);
}

static bool replace(const char *path, GBytes *bytes, int mode, GError **err)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *partial = g_build_filename(folder, "dwell.part-XXXXXX", NULL);
	int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, mode);

	if (fd < 0)
		return cannot_write(path, err);
	g_autoptr(FILE) out = fdopen(fd, "w");
	if (out && output_bytes(out, bytes, false, NULL) && !fsync(fd) && !rename(partial, path))
		return true;
	cannot_write(path, err);
	unlink(partial);
	return false;
}

static bool names_descriptor(const char *path)
{
	return g_regex_match_simple("^/(dev/(std(in|out|err)$|fd/)|proc/[^/]+/fd/)", path,
				    G_REGEX_RAW, 0);
}

bool destination_write(const char *path, GBytes *bytes, bool is_private, GError **err)
{
	int mode = is_private ? 0600 : 0666;
	struct stat status;

	if (is_standard(path))
		return output_bytes(stdout, bytes, is_private, err);
	if (lstat(path, &status))
		return replace(path, bytes, mode, err);
	// Renaming would replace a device or a dangling link itself.
	if (stat(path, &status) || !S_ISREG(status.st_mode) || names_descriptor(path))
		return write_in_place(path, bytes, is_private, err);

	g_autofree char *target = realpath(path, NULL);
	if (!target || access(target, W_OK))
		return cannot_write(path, err);
	return replace(target, bytes, mode & (int)status.st_mode, err);
}
