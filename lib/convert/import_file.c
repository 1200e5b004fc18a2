// From a path to plain bytes, and from those to a store.
#include "convert/import.h"

#include "base/fd.h"
#include "formats/import_limits.h"
#include "model/origin.h"
#include "store/excerpt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#define SQLITE_MAGIC "SQLite format 3"
#define GZIP_MAGIC "\x1f\x8b"
// pprof is gzipped already, and people pack it again.
#define MAX_LAYERS 3
#define STEP_BYTES (1u << 20)

static bool starts_with(GBytes *bytes, const char *magic)
{
	return g_bytes_get_size(bytes) >= strlen(magic) &&
	       !memcmp(g_bytes_get_data(bytes, NULL), magic, strlen(magic));
}

static void *too_large(const char *name, const char *verb, GError **err)
{
	return fail_null(
		err, ERROR_TOO_LARGE,
		"%s %s more than %u MiB, the limit for an import; profile a shorter time, or cut it with `perf script --time`",
		name, verb, (unsigned)(import_limits().file_bytes >> 20));
}

static uint8_t *make_room(GByteArray *bytes)
{
	return g_byte_array_set_size(bytes, bytes->len + STEP_BYTES)->data + bytes->len -
	       STEP_BYTES;
}

static GBytes *read_all(int fd, const char *name, GError **err)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	while (bytes->len <= import_limits().file_bytes) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, make_room(bytes), STEP_BYTES));
		if (got < 0)
			return fail_null(err, ERROR_FAILED,
					 "cannot read %s: %s; name a recording or a profile", name,
					 g_strerror(errno));
		g_byte_array_set_size(bytes, bytes->len - STEP_BYTES + got);
		if (!got)
			return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
	}
	return too_large(name, "is", err);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(z_stream, inflateEnd)

// Files that were joined hold several streams.
static GBytes *gunzip(GBytes *packed, const char *name, GError **err)
{
	enum { GZIP_WINDOW_BITS = 15 + 16 };
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_auto(z_stream) stream = { .next_in = (void *)g_bytes_get_data(packed, NULL),
				    .avail_in = g_bytes_get_size(packed) };
	int status = inflateInit2(&stream, GZIP_WINDOW_BITS);

	while (status == Z_OK && bytes->len <= import_limits().file_bytes) {
		stream.next_out = make_room(bytes);
		stream.avail_out = STEP_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		g_byte_array_set_size(bytes, bytes->len - stream.avail_out);
		if (status == Z_STREAM_END && stream.avail_in)
			status = inflateReset(&stream);
	}
	if (bytes->len > import_limits().file_bytes)
		return too_large(name, "unpacks to", err);
	if (status != Z_STREAM_END)
		return fail_null(err, ERROR_FAILED, "%s is a damaged gzip file (%s); copy it again",
				 name, stream.msg ?: "it ends too early");
	return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

static GBytes *read_plain(int fd, const char *name, GError **err)
{
	g_autoptr(GBytes) bytes = read_all(fd, name, err);

	for (int layers = 0; bytes && starts_with(bytes, GZIP_MAGIC); layers++) {
		if (layers == MAX_LAYERS)
			return fail_null(err, ERROR_TOO_LARGE,
					 "%s is gzipped more than %d times over; unpack it first",
					 name, MAX_LAYERS);
		g_autoptr(GBytes) packed = bytes;
		bytes = gunzip(packed, name, err);
	}
	return g_steal_pointer(&bytes);
}

// Takes bytes. Each form is freed as soon as the next has been made.
static GBytes *as_recording(GBytes *bytes, const char *name, bool *has_times, GError **err)
{
	if (starts_with(bytes, SQLITE_MAGIC))
		return bytes;
	g_autoptr(Profile) profile = import_parse(bytes, name, err);
	g_bytes_unref(bytes);
	if (profile && has_times)
		*has_times = profile_has_times(profile);
	return profile ? excerpt_write(profile) : NULL;
}

static bool is_recording(int fd)
{
	char head[sizeof(SQLITE_MAGIC)];
	return pread(fd, head, sizeof(head), 0) == sizeof(head) &&
	       !memcmp(head, SQLITE_MAGIC, sizeof(head));
}

Store *import_open(const char *path, bool *has_times, GError **err)
{
	bool is_input = !strcmp(path, "-");
	const char *name = is_input ? "standard input" : path;
	auto_fd fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (has_times)
		*has_times = true;
	if (fd < 0 || fstat(fd, &status))
		return fail_null(err, ERROR_FAILED,
				 "cannot open %s: %s; check the name and its permissions", name,
				 g_strerror(errno));
	if (!is_input && S_ISREG(status.st_mode) && (is_recording(fd) || store_is_recording(path)))
		return store_open(path, STORE_READ, err);
	if ((uint64_t)status.st_size > import_limits().file_bytes)
		return too_large(name, "is", err);

	GBytes *plain = read_plain(fd, name, err);
	g_autoptr(GBytes) recording = plain ? as_recording(plain, name, has_times, err) : NULL;
	return recording ? excerpt_open(recording, name, err) : NULL;
}
