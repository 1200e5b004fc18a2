#include "fleet/cursor.h"

#include "report/parts.h"

#define MAX_CURSOR_BYTES (16 << 20)
// Sums and differences of such times cannot overflow.
#define MAX_TIME_NS (1LL << 62)

Cursor cursor_empty(unsigned services)
{
	return (Cursor){ .done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
			 .roster = roster_new(services) };
}

void cursor_clear(Cursor *cursor)
{
	g_hash_table_unref(cursor->done);
	roster_free(cursor->roster);
}

static void read_member(Roster *roster, const json_t *json)
{
	int64_t seen_ns = json_integer_value(json_object_get(json, "seen_ns"));
	const char *values[SERVICE_LABELS];

	for (int i = 0; i < SERVICE_LABELS; i++)
		values[i] = field_text(json, label_names[service_labels[i]]);
	roster_join(roster, values, true, MIN(seen_ns, clock_ns(CLOCK_REALTIME)));
}

bool cursor_read(Cursor *cursor, const char *path, GError **err)
{
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	g_autofree char *text = text_read_file(path, MAX_CURSOR_BYTES, err);
	if (!text)
		return false;

	g_autoptr(json_t) json = json_loads(text, 0, NULL);
	json_int_t next_ns, stream, start_ns, clock;
	json_t *done, *services;
	if (json_unpack(json, "{sI sI sI sI so so}", "next_ns", &next_ns, "stream", &stream,
			"start_ns", &start_ns, "clock_ns", &clock, "done", &done, "services",
			&services) ||
	    next_ns <= 0 || next_ns >= MAX_TIME_NS || clock < 0 || clock >= MAX_TIME_NS)
		return fail(err, ERROR_FAILED, "%s is damaged", path);
	cursor->next = (Bookmark){ next_ns, stream, start_ns, clock };
	json_each(id, done)
		g_hash_table_add(cursor->done, g_strdup(json_string_value(id) ?: ""));
	json_each(member, services)
		read_member(cursor->roster, member);
	return true;
}

static json_t *roster_json(const Roster *roster)
{
	g_autoptr(GList) members = roster_members(roster);
	json_t *list = json_array();

	for (GList *at = members; at; at = at->next) {
		const Member *member = at->data;
		json_t *json = json_pack("{sI}", "seen_ns", (json_int_t)member->seen_ns);
		for (int i = 0; i < SERVICE_LABELS; i++)
			if (*member->values[i])
				json_object_set_new(json, label_names[service_labels[i]],
						    json_string(member->values[i]));
		json_array_append_new(list, json);
	}
	return list;
}

bool cursor_write(const Cursor *cursor, const char *path, GError **err)
{
	g_autoptr(GList) ids = g_hash_table_get_keys(cursor->done);
	json_t *done = json_array();

	for (GList *id = ids; id; id = id->next)
		json_array_append_new(done, json_string(id->data));
	g_autoptr(json_t) json = json_pack("{sI sI sI sI so so}", "next_ns",
					   (json_int_t)cursor->next.unix_ns, "stream",
					   (json_int_t)cursor->next.stream, "start_ns",
					   (json_int_t)cursor->next.start_ns, "clock_ns",
					   (json_int_t)cursor->next.clock_ns, "done", done,
					   "services", roster_json(cursor->roster));
	g_autofree char *text = json_dumps(json, JSON_COMPACT);
	return g_file_set_contents_full(
		path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
		err);
}
