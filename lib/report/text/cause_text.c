// The lines of a finding that say why it waited, and when it was slow.
#include "report/json/wait_words.h"
#include "report/text/printers.h"

#include <string.h>

// A state with less of a finding's cost than this needs no explanation, nor a party with less of
// it.
#define NOTEWORTHY 0.25
#define MINOR_PARTY 0.1
#define SHOWN_RUNS 3
#define SHOWN_JOINED 3

static void append_party(GString *line, const json_t *party)
{
	const json_t *frame = culprit_frame(party);
	const char *process = field_text(party, "process");

	append_place(line, frame, process);
	g_string_append_printf(line, "%s%s", frame ? " in " : "",
			       field_is_set(party, "interrupt") ? "an interrupt" :
			       !strcmp(process, PEER_STRANGER)	? "a thread that was not recorded" :
			       !strcmp(process, PEER_HYPERVISOR) ? "the hypervisor (stolen time)" :
			       !strcmp(process, PEER_IDLE_CPU)	 ? "nobody (it was waking up)" :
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

// A finding that mostly runs can still have waits worth a line.
static void append_blocked(GString *line, const json_t *path)
{
	const json_t *waiting_on = json_object_get(path, "waiting_on");
	const json_t *wakers = json_object_get(path, "wakers");
	const char *kind = field_text(path, "wait_kind");
	bool is_typical = *field_text(waiting_on, "kind") &&
			  !g_str_has_prefix(field_text(waiting_on, "kind"), "cpu");
	g_autoptr(json_t) bare = json_pack("{ss}", "kind", kind);
	// An interrupt releases no lock, and says nothing of a disk or another host.
	bool has_waker = !field_is_set(json_array_get(wakers, 0), "interrupt") &&
			 !text_matches_glob("sleep stopped frozen disk", kind) &&
			 !json_array_size(json_object_get(path, "chain"));

	append_waiting(line, is_typical ? waiting_on : bare);
	if (has_waker)
		append_parties(line, !strcmp(kind, "lock") ? ", released by " : ", woken by ",
			       wakers);
	if (is_typical && field_is_set(path, "judged") && strcmp(kind, "lock") != 0)
		g_string_append_printf(line, "; %s", field_text(path, "because"));
}

static void append_runnable(GString *line, const json_t *path)
{
	const json_t *waiting_on = json_object_get(path, "waiting_on");

	if (!is_noteworthy(path, "throttled_ns"))
		return append_parties(line, "its CPU was held by ",
				      json_object_get(path, "rivals"));
	g_string_printf(line, "its cgroup's CPU quota held it back for %s",
			text_duration(field_number(path, "throttled_ns")).s);
	if (!strcmp(field_text(waiting_on, "kind"), "cpu quota") &&
	    field_is_set(waiting_on, "limit"))
		g_string_append_printf(line, ": %s has %s", field_text(waiting_on, "name"),
				       field_text(waiting_on, "limit"));
}

// Returns their cost.
static int64_t append_joined(GString *line, const json_t *joined)
{
	int64_t cost = 0;

	json_each(path, joined) {
		cost += field_number(path, "cost");
		if (path_index >= SHOWN_JOINED)
			continue;
		append_place(g_string_append(line, path_index ? ", " : ""),
			     json_object_get(path, "frame"), field_text(path, "process"));
		g_string_append_printf(line, " in %s %s", field_text(path, "process"),
				       text_duration(field_number(path, "cost")).s);
	}
	if (json_array_size(joined) > SHOWN_JOINED)
		g_string_append_printf(line, ", and %zu more",
				       json_array_size(joined) - SHOWN_JOINED);
	return cost;
}

void finding_print_causes(Page *page, const json_t *path)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GString) joined = g_string_new(NULL);
	int64_t queued = field_number(path, "queued") -
			 append_joined(joined, json_object_get(path, "joined"));
	// The waits of what has joined a finding that runs are not its own.
	bool only_runs = joined->len && !field_is_set(path, "waiting_on");

	if (field_is_set(path, "wait_kind") && is_noteworthy(path, "blocked_ns") && !only_runs)
		append_blocked(line, path);
	print_line(page, "why", line);
	if (queued > 0)
		g_string_printf(
			line,
			"%s of the cost is threads that wait in line behind this, by other paths",
			text_duration(queued).s);
	print_line(page, "why", line);
	if (is_noteworthy(path, "runnable_ns"))
		append_runnable(line, path);
	print_line(page, "why", line);
	chain_print(page, path);
	print_line(page, "also", joined);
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
