// The lines of a finding that say why it waited, and when it was slow.
#include "report/text/printers.h"

#include <string.h>

// A state with less of a finding's cost than this needs no explanation, nor a party with less of
// it.
#define NOTEWORTHY 0.25
#define MINOR_PARTY 0.1
#define SHOWN_RUNS 3
#define NAME_WIDTH 60

static const char *kind_words(const char *kind)
{
	static const char *const words[][2] = {
		{ "lock", "waits for a lock" },
		{ "disk", "waits for the disk" },
		{ "network", "waits for a socket" },
		{ "pipe", "waits on a pipe" },
		{ "sleep", "sleeps" },
		{ "page fault", "waits in a page fault" },
		{ "child", "waits for a child" },
		{ "condition", "waits for a condition" },
		{ "event", "waits for an event" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (!strcmp(kind, words[i][0]))
			return words[i][1];
	return "waits";
}

static void append_party(GString *line, const json_t *party)
{
	const json_t *frame = json_array_get(json_object_get(party, "stack"),
					     field_number(party, "culprit"));
	g_autofree char *function = text_safe(field_text(frame, "function"), NAME_WIDTH);
	const char *process = field_text(party, "process");

	g_string_append(line, function);
	if (field_number(frame, "line"))
		g_string_append_printf(line, " (%s:%d)", text_basename(field_text(frame, "file")),
				       (int)field_number(frame, "line"));
	g_string_append_printf(line, "%s%s", frame ? " in " : "",
			       field_is_set(party, "interrupt") ? "an interrupt" :
			       !strcmp(process, PEER_STRANGER)	? "a thread that was not recorded" :
			       !strcmp(process, PEER_IDLE_CPU)	? "nobody (it was waking up)" :
								  process);
}

static void append_parties(GString *line, const char *lead, const json_t *parties)
{
	json_each(party, parties) {
		double share = field_real(party, "share");
		bool is_first = party == json_array_get(parties, 0);
		if (!is_first && share < MINOR_PARTY)
			return;
		append_party(g_string_append(line, is_first ? lead : ", "), party);
		if (share < 0.995)
			g_string_append_printf(line, " %.0f%%", 100 * CLAMP(share, 0, 1));
	}
}

static bool is_noteworthy(const json_t *path, const char *key)
{
	return (double)field_number(path, key) > NOTEWORTHY * (double)field_number(path, "cost");
}

static void print_line(Page *page, const char *label, GString *line)
{
	if (!line->len)
		return;
	finding_print_label(page, label);
	page_wrap(page, STYLE_PLAIN, line->str, FINDING_INDENT + FINDING_LABEL_WIDTH);
	g_string_truncate(line, 0);
}

void finding_print_causes(Page *page, const json_t *path)
{
	g_autoptr(GString) line = g_string_new(NULL);
	const char *kind = field_text(path, "wait_kind");

	if (*kind && is_noteworthy(path, "blocked_ns")) {
		const json_t *wakers = json_object_get(path, "wakers");
		// An interrupt releases no lock: the wait has timed out.
		bool is_released = !strcmp(kind, "lock") &&
				   !field_is_set(json_array_get(wakers, 0), "interrupt");
		g_string_append(line, kind_words(kind));
		if (strcmp(kind, "sleep") != 0)
			append_parties(line, is_released ? ", released by " : ", woken by ",
				       wakers);
	}
	print_line(page, "why", line);
	if (field_number(path, "queued"))
		g_string_printf(
			line,
			"%s of the cost is threads that wait in line behind this, by other paths",
			text_duration(field_number(path, "queued")).s);
	print_line(page, "why", line);
	if (is_noteworthy(path, "throttled_ns"))
		g_string_printf(line, "its cgroup's CPU quota held it back for %s",
				text_duration(field_number(path, "throttled_ns")).s);
	else if (is_noteworthy(path, "runnable_ns"))
		append_parties(line, "its CPU was held by ", json_object_get(path, "rivals"));
	print_line(page, "why", line);
}

void finding_print_slow_runs(Page *page, const json_t *path)
{
	const json_t *runs = json_object_get(path, "slow_runs"), *first = json_array_get(runs, 0);
	g_autoptr(GString) line = g_string_new(NULL);
	int64_t count = field_number(path, "slow_run_count");

	g_string_printf(line, "%s run%s of %s; %s %s take %s or less", text_count(count).s,
			count == 1 ? "" : "s", field_text(first, "function"),
			field_is_set(first, "among_steps") ? "half of its caller's" : "half of the",
			field_is_set(first, "among_steps") ? "other calls" : "others",
			text_duration(field_number(first, "usual_ns")).s);
	print_line(page, "slow", line);
	for (size_t i = 0; i < MIN(json_array_size(runs), SHOWN_RUNS); i++) {
		const json_t *run = json_array_get(runs, i);
		g_string_printf(line, "%s at %s in thread %d (%s)", latency_text(run, "ns", 1).s,
				clock_text(field_text(run, "start")).s,
				(int)field_number(run, "tid"), field_text(run, "thread"));
		print_line(page, "", line);
	}
}
