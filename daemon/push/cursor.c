#include "push/cursor.h"

#include "base/fd.h"
#include "report/json/values.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_CURSOR_BYTES (16 << 20)
// Sums and differences of such times cannot overflow.
#define MAX_TIME_NS (1LL << 62)

Cursor cursor_empty(const char *state_dir, unsigned services)
{
	return (Cursor){ .length_ns = WINDOW_NS,
			 .done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
			 .services = services_new(services),
			 .path = g_build_filename(state_dir, "push.json", NULL),
			 .log_path = g_build_filename(state_dir, "push.log", NULL) };
}

void cursor_clear(Cursor *cursor)
{
	g_hash_table_unref(cursor->done);
	services_free(cursor->services);
	g_free(cursor->path);
	g_free(cursor->log_path);
}

static void read_member(ServiceTable *services, const json_t *json)
{
	const char *values[SERVICE_LABELS];

	for (int i = 0; i < SERVICE_LABELS; i++)
		values[i] = field_text(json, label_names[service_labels[i]]);
	services_join(services, values, true, monotonic_ns());
}

static bool parse(Cursor *cursor, const char *text)
{
	g_autoptr(json_t) json = json_loads(text, 0, NULL);
	json_int_t next_ns, stream, start_ns, clock, length_ns = WINDOW_NS;
	json_t *done, *services;

	if (json_unpack(json, "{sI sI sI sI s?I so so}", "next_ns", &next_ns, "stream", &stream,
			"start_ns", &start_ns, "clock_ns", &clock, "length_ns", &length_ns, "done",
			&done, "services", &services) ||
	    next_ns <= 0 || next_ns >= MAX_TIME_NS || clock <= -MAX_TIME_NS ||
	    clock >= MAX_TIME_NS || length_ns <= 0 || length_ns > 2 * WINDOW_NS)
		return false;
	cursor->next = (Bookmark){ next_ns, stream, start_ns, clock };
	cursor->length_ns = length_ns;
	json_each(id, done)
		g_hash_table_add(cursor->done, g_strdup(json_string_value(id) ?: ""));
	json_each(member, services)
		read_member(cursor->services, member);
	return true;
}

// Up to any zeroes that a loss of power has left. NULL if there is no such file.
static char *read_start(const char *path)
{
	struct stat status;
	char *text;

	if (stat(path, &status))
		return errno == ENOENT ? NULL : g_strdup("");
	return S_ISREG(status.st_mode) && status.st_size <= MAX_CURSOR_BYTES &&
			       g_file_get_contents(path, &text, NULL, NULL) ?
		       text :
		       g_strdup("");
}

// An id names its window, so that those of another one do no harm.
bool cursor_read(Cursor *cursor, GError **err)
{
	g_autofree char *text = read_start(cursor->path), *log = read_start(cursor->log_path);
	char *ids = log, *copy = strsep(&ids, "\n");

	while (ids)
		g_hash_table_add(cursor->done, g_strdup(strsep(&ids, "\n")));
	if ((!text && !log) || (text && parse(cursor, text)))
		return true;
	if (copy)
		parse(cursor, copy);
	return fail(err, ERROR_FAILED, "%s is %s", cursor->path, text ? "damaged" : "missing");
}

static json_t *services_json(const ServiceTable *services)
{
	g_autoptr(GList) members = services_members(services);
	json_t *list = json_array();

	for (GList *at = members; at; at = at->next) {
		const Service *member = at->data;
		json_t *json = json_object();
		for (int i = 0; i < SERVICE_LABELS; i++)
			if (*member->values[i])
				json_object_set_new(json, label_names[service_labels[i]],
						    json_string(member->values[i]));
		json_array_append_new(list, json);
	}
	return list;
}

bool cursor_write(const Cursor *cursor, GError **err)
{
	g_autoptr(GList) ids = g_hash_table_get_keys(cursor->done);
	json_t *done = json_array();

	for (GList *id = ids; id; id = id->next)
		json_array_append_new(done, json_string(id->data));
	g_autoptr(json_t) json = json_pack("{sI sI sI sI sI so so}", "next_ns",
					   (json_int_t)cursor->next.unix_ns, "stream",
					   (json_int_t)cursor->next.stream, "start_ns",
					   (json_int_t)cursor->next.start_ns, "clock_ns",
					   (json_int_t)cursor->next.clock_ns, "length_ns",
					   (json_int_t)cursor->length_ns, "done", done, "services",
					   services_json(cursor->services));
	g_autofree char *text = json_dumps(json, JSON_COMPACT);
	return g_file_set_contents_full(
		       cursor->path, text, -1,
		       G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, err) &&
	       g_file_set_contents_full(cursor->log_path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT,
					0600, err);
}

// The line's end comes first, so that one which was cut short spoils no other.
bool cursor_add_done(Cursor *cursor, const char *id, GError **err)
{
	auto_fd fd = open(cursor->log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	g_hash_table_add(cursor->done, g_strdup(id));
	return (fd >= 0 && dprintf(fd, "\n%s", id) > 0) ||
	       fail(err, ERROR_FAILED, "%s: %s", cursor->log_path, g_strerror(errno));
}
