#include "report/json/wait_words.h"
#include "report/text/printers.h"

#include <string.h>

#define SHOWN_THREADS 4

static void print_deadlock(Page *page, const json_t *tids)
{
	g_autoptr(GString) line = g_string_new("Deadlock: thread");

	for (size_t i = 0; i <= json_array_size(tids) && json_array_size(tids); i++)
		g_string_append_printf(
			line, "%s %d",
			i > 1 ? ", which waits for one held by" :
			i     ? " waits for a mutex held by" :
				"",
			(int)json_integer_value(json_array_get(tids, i % json_array_size(tids))));
	page_wrap(page, STYLE_WARNING, g_string_append_c(line, '.')->str, 2);
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_title(Page *page, const json_t *first, size_t count)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%zu thread%s of %s, %s", count, count == 1 ? "" : "s",
			field_text(first, "comm"),
			field_is_set(first, "wait_kind") ? "blocked" : "waiting for a CPU");
	if (field_is_set(first, "syscall"))
		g_string_append_printf(line, " in %s", field_text(first, "syscall"));
	if (field_is_set(first, "wait_kind") &&
	    strcmp(field_text(first, "wait_kind"), "other") != 0)
		g_string_append_printf(line, " (%s)", field_text(first, "wait_kind"));
	if (field_is_set(first, "unclear") || field_is_set(first, "idle"))
		g_string_append_printf(line, "; %s, since %s",
				       field_is_set(first, "idle") ? "idle" : "unclear",
				       field_text(first, "because"));
	page_wrap(page, STYLE_BOLD, line->str, 2);
}

static void print_thread(Page *page, const json_t *thread)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "tid %d (%s) of pid %d, for %s%s", (int)field_number(thread, "tid"),
			field_text(thread, "thread"), (int)field_number(thread, "pid"),
			field_is_set(thread, "at_least") ? "at least " : "",
			text_duration(field_number(thread, "waiting_ns")).s);
	if (field_is_set(thread, "waiting_on"))
		g_string_append_printf(line, ", on %s", field_text(thread, "waiting_on"));
	if (field_is_set(thread, "owner_tid"))
		g_string_append_printf(line, ", held by tid %d",
				       (int)field_number(thread, "owner_tid"));
	page_printf(page, STYLE_PLAIN, "  ");
	page_wrap(page, STYLE_PLAIN, line->str, 4);
}

// Innermost first, as debuggers do. Of the kernel's frames the first few say it all, and an
// offset says nothing.
static void print_stack(Page *page, const json_t *thread)
{
	enum { KERNEL_FRAMES_SHOWN = 3 };
	const json_t *stack = json_object_get(thread, "stack");

	for (size_t i = json_array_size(stack), kernel = 0; i-- > 0;) {
		const json_t *frame = json_array_get(stack, i);
		bool is_kernel = field_is_set(frame, "kernel");
		if ((is_kernel && ++kernel > KERNEL_FRAMES_SHOWN) ||
		    (!frame_has_name(frame) && frame != culprit_frame(thread)))
			continue;
		page_printf(page, STYLE_PLAIN, "      ");
		page_frame(page, is_kernel ? STYLE_DIM : STYLE_PLAIN, frame, page_room(page));
		page_printf(page, STYLE_PLAIN, "\n");
	}
}

static void print_why(Page *page, const json_t *thread)
{
	const json_t *target = json_object_get(thread, "target");
	g_autoptr(GString) line = g_string_new(NULL);

	if (field_is_set(target, "name")) {
		append_waiting(line, target);
		finding_print_label(page, "why");
		page_wrap(page, STYLE_PLAIN, line->str, FINDING_INDENT + FINDING_LABEL_WIDTH);
	}
	chain_print(page, thread);
}

// One line, since there are many of these.
static void print_idle_group(Page *page, const json_t *first, size_t count)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "Idle: %zu thread%s of %s, for %s%s in ", count,
			count == 1 ? "" : "s", field_text(first, "comm"),
			field_is_set(first, "at_least") ? "at least " : "",
			text_duration(field_number(first, "waiting_ns")).s);
	append_place(line, culprit_frame(first), field_text(first, "comm"));
	g_string_append_printf(line, ": %s.", field_text(first, "because"));
	page_wrap(page, STYLE_DIM, line->str, 2);
}

static void print_group(Page *page, const json_t *threads, size_t first, size_t count)
{
	print_title(page, json_array_get(threads, first), count);
	for (size_t i = 0; i < MIN(count, SHOWN_THREADS); i++)
		print_thread(page, json_array_get(threads, first + i));
	if (count > SHOWN_THREADS)
		page_printf(page, STYLE_DIM, "  and %zu more; --json lists them\n",
			    count - SHOWN_THREADS);
	print_why(page, json_array_get(threads, first));
	print_stack(page, json_array_get(threads, first));
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_tasks(Page *page, const json_t *group, bool is_brief)
{
	int64_t count = field_number(group, "count"), age_ns = field_number(group, "waiting_ns");
	bool is_idle = field_is_set(group, "idle");
	g_autoptr(GString) line = g_string_new(is_brief ? "Idle: " : "");

	g_string_append_printf(line, "%s task%s of %s (pid %d)", text_count(count).s,
			       count == 1 ? "" : "s", field_text(group, "comm"),
			       (int)field_number(group, "pid"));
	if (age_ns)
		g_string_append_printf(line, ", %sfor at least %s", count == 1 ? "" : "the oldest ",
				       text_duration(age_ns).s);
	append_waiting(g_string_append(line, count == 1 ? ": it " : ": each "),
		       json_object_get(group, "target"));
	append_place(g_string_append(line, " in "), culprit_frame(group),
		     field_text(group, "comm"));
	if (!is_brief && (is_idle || field_is_set(group, "unclear")))
		g_string_append_printf(line, "; %s, since %s", is_idle ? "idle" : "unclear",
				       field_text(group, "because"));
	page_wrap(page, is_brief ? STYLE_DIM : STYLE_BOLD, line->str, 2);
	if (is_brief)
		return;
	chain_print(page, group);
	print_stack(page, group);
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_all_tasks(Page *page, const json_t *report, bool idle)
{
	json_each(group, json_object_get(report, "tasks"))
		if (field_is_set(group, "idle") == idle)
			print_tasks(page, group, idle && !field_is_set(report, "idle"));
}

static void print_hidden(Page *page, const json_t *report, const char *key, const char *what)
{
	if (field_number(report, key))
		page_printf(page, STYLE_DIM,
			    "%s more %s wait for work; --idle or a selection shows them.\n",
			    text_count(field_number(report, key)).s, what);
}

void stuck_print(Page *page, const json_t *report)
{
	const json_t *threads = json_object_get(report, "threads");

	if (field_is_set(report, "all_clear"))
		page_printf(page, STYLE_DIM,
			    "That is as of %s; for an earlier moment, use --until.\n",
			    clock_text(field_text(report, "as_of")).s);
	json_each(tids, json_object_get(report, "deadlocks"))
		print_deadlock(page, tids);
	print_all_tasks(page, report, false);
	for (size_t first = 0, end = 0; first < json_array_size(threads); first = end) {
		while (end < json_array_size(threads) &&
		       field_number(json_array_get(threads, end), "group") ==
			       field_number(json_array_get(threads, first), "group"))
			end++;
		if (field_is_set(json_array_get(threads, first), "idle") &&
		    !field_is_set(report, "idle"))
			print_idle_group(page, json_array_get(threads, first), end - first);
		else
			print_group(page, threads, first, end - first);
	}
	print_all_tasks(page, report, true);
	page_omitted(page, report, "threads");
	if (field_number(report, "omitted_tasks"))
		page_printf(page, STYLE_DIM, "%s more tasks; a higher --limit shows them.\n",
			    text_count(field_number(report, "omitted_tasks")).s);
	print_hidden(page, report, "idle_threads_hidden", "threads");
	print_hidden(page, report, "idle_tasks_hidden", "tasks");
}
