#include "report/json/wait_words.h"

#include <string.h>

#define NAME_WIDTH 60

// The words before a name, and those without one.
static const char *const kinds[][3] = {
	{ "lock", "waits for a lock on ", "waits for a lock" },
	{ "file lock", "waits for the lock on ", "waits for a file's lock" },
	{ "disk", "waits for the disk under ", "waits for the disk" },
	{ "network", "waits for ", "waits for a socket" },
	{ "pipe", "waits on the pipe ", "waits on a pipe" },
	{ "sleep", NULL, "sleeps" },
	{ "page fault", "waits in a page fault, in cgroup ", "waits in a page fault" },
	{ "child", NULL, "waits for a child" },
	{ "condition", NULL, "waits for a condition" },
	{ "queue", NULL, "waits on a channel or queue" },
	{ "task", NULL, "waits for another task" },
	{ "future", NULL, "waits for a future" },
	{ "event", "waits for an event on ", "waits for an event" },
	{ "stopped", NULL, "is stopped by a signal" },
	{ "frozen", NULL, "is frozen with its cgroup" },
	{ "memory", "is slowed by the memory limit of ", "is slowed by a memory limit" },
	{ "garbage collection", NULL, "waits for a garbage collection" },
	{ "safepoint", NULL, "is paused by its runtime" },
	{ "cpu quota", "is held back by the CPU quota of ", "is held back by a CPU quota" },
	{ "cpu", NULL, "waits for a CPU" },
	{ NULL, "waits on ", "waits" },
};

static void append_socket(GString *line, const json_t *waiting_on)
{
	bool is_client = !strcmp(field_text(waiting_on, "role"), "client");
	const char *process = field_text(waiting_on, "process");

	g_string_append_printf(line, "waits for %s%s%s%s", is_client ? "its client " : "", process,
			       *process || is_client ? (*process ? " at " : "at ") : "",
			       field_text(waiting_on, "name"));
}

void append_waiting(GString *line, const json_t *waiting_on)
{
	const char *kind = field_text(waiting_on, "kind"), *name = field_text(waiting_on, "name");
	size_t i = 0;

	while (kinds[i][0] && strcmp(kinds[i][0], kind) != 0)
		i++;
	if (!*kind)
		g_string_append(line, "runs");
	else if (*name && !strcmp(kind, "network"))
		append_socket(line, waiting_on);
	else if (*name && kinds[i][1])
		g_string_append(g_string_append(line, kinds[i][1]), name);
	else
		g_string_append(line, kinds[i][2]);
	if (field_is_set(waiting_on, "limit"))
		g_string_append_printf(line, " (%s)", field_text(waiting_on, "limit"));
}

bool place_matters(const json_t *waiting_on, const json_t *frame)
{
	const char *kind = field_text(waiting_on, "kind");

	return !text_matches_glob("stopped frozen", kind) && (!*kind || frame_has_name(frame));
}

bool chain_ends_in(const json_t *victim, const char *end)
{
	return !strcmp(field_text(victim, "chain_end"), end);
}

bool frame_has_name(const json_t *frame)
{
	const char *module = text_basename(field_text(frame, "module"));
	const char *function = field_text(frame, "function");

	return !*module || !g_str_has_prefix(function, module) ||
	       !g_str_has_prefix(function + strlen(module), "+0x");
}

bool frame_name_has_file(const json_t *frame)
{
	const char *file = text_basename(field_text(frame, "file"));

	return strchr(file, '.') && strstr(field_text(frame, "function"), file);
}

// A program's file can have another name, as when one link to it among several was started.
void append_place(GString *line, const json_t *frame, const char *process)
{
	const char *module = text_basename(field_text(frame, "module"));
	const char *function = field_text(frame, "function");
	bool is_renamed = !frame_has_name(frame) && *process && !strstr(module, ".so") &&
			  !g_str_has_prefix(module, process);
	g_autofree char *name = text_safe(function + (is_renamed ? strlen(module) : 0), NAME_WIDTH);

	g_string_append(g_string_append(line, is_renamed ? process : ""), name);
	if (field_number(frame, "line") && frame_name_has_file(frame))
		g_string_append_printf(line, ", line %d", (int)field_number(frame, "line"));
	else if (field_number(frame, "line"))
		g_string_append_printf(line, " (%s:%d)", text_basename(field_text(frame, "file")),
				       (int)field_number(frame, "line"));
}

const json_t *culprit_frame(const json_t *object)
{
	return json_array_get(json_object_get(object, "frames") ?: json_object_get(object, "stack"),
			      field_number(object, "culprit"));
}
