// A finding as text: what, how much, how often, from where, and into what.
#include "report/text/printers.h"

#include "classify/system_code.h"
#include "report/json/wait_words.h"

#include <string.h>

#define MAX_NAME_WIDTH 48
#define KERNEL_NAMES 2
// With fewer samples than this behind it, the text says so.
#define FEW_SAMPLES 10

void finding_print_label(Page *page, const char *label)
{
	page_printf(page, STYLE_DIM, "%*s%-*s", FINDING_INDENT, "", FINDING_LABEL_WIDTH, label);
}

static void print_headline(Page *page, const json_t *report, const json_t *path,
			   const json_t *culprit, const char *sign)
{
	int64_t cost = field_number(path, "cost");
	g_autofree char *process = text_safe(field_text(path, "process"), 32);

	page_printf(page, STYLE_BOLD, "%2d. ", (int)field_number(path, "rank"));
	if (field_is_set(path, "error"))
		page_printf(page, STYLE_BOLD, "%s%-*s ", sign, FINDING_LABEL_WIDTH - 1,
			    share_text(report, cost).s);
	// The module would only repeat the process's name.
	g_autoptr(json_t) shown = json_copy((json_t *)culprit);
	if (!strstr(field_text(culprit, "module"), ".so") && !field_is_set(culprit, "kernel"))
		json_object_del(shown, "module");
	if (!frame_has_name(culprit)) {
		g_autoptr(GString) name = g_string_new(NULL);
		append_place(name, culprit, field_text(path, "process"));
		json_object_set_new(shown, "function", json_string(name->str));
	}
	page_frame(page, STYLE_BOLD, shown, page_room(page) - (int)strlen(process) - 4);
	page_printf(page, STYLE_PLAIN, " in %s\n", process);
}

static void print_cost(Page *page, const json_t *report, const json_t *path)
{
	g_autoptr(GString) line = g_string_new(cost_text(report, field_number(path, "cost")).s);
	g_autofree char *states = states_text(path);
	int64_t error = field_number(path, "error"), samples = field_number(path, "samples");

	if (error > field_number(path, "cost") / 100)
		g_string_append_printf(line, " +/- %s", cost_text(report, error).s);
	if (error > field_number(path, "cost") / 2 && samples < FEW_SAMPLES)
		g_string_append_printf(line, " (only %d sample%s)", (int)samples,
				       samples == 1 ? "" : "s");
	if (field_is_set(path, "task"))
		g_string_append(line, ": tasks that are parked, with no thread");
	else if (*states)
		g_string_append_printf(line, ": %s", states);
	if (field_is_set(path, "syscall") &&
	    2 * field_number(path, "blocked_ns") > field_number(path, "cost"))
		g_string_append_printf(line, "; waits in %s", field_text(path, "syscall"));
	else if (field_is_set(path, "syscall") &&
		 2 * field_number(path, "runnable_ns") > field_number(path, "cost"))
		g_string_append_printf(line, "; delayed in %s", field_text(path, "syscall"));
	finding_print_label(page, "cost");
	page_wrap(page, STYLE_PLAIN, line->str, FINDING_INDENT + FINDING_LABEL_WIDTH);
}

// A run that was seen only in part would lower the average.
static void print_runs(Page *page, const json_t *culprit)
{
	int64_t runs = field_number(culprit, "runs"), cut = field_number(culprit, "cut_runs");
	int64_t whole = field_number(culprit, "whole_runs");
	Short longest = latency_text(culprit, "longest_ns", 1);

	// A function that was only ever caught in single samples has no latency to speak of.
	if (!field_number(json_object_get(culprit, "total_ns"), "conservative") ||
	    field_is_set(culprit, "may_join_calls"))
		return;
	finding_print_label(page, "runs");
	if (runs == 1)
		page_printf(page, STYLE_PLAIN, "1 of %s%s\n", cut ? "at least " : "", longest.s);
	else if (2 * whole < runs)
		page_printf(page, STYLE_PLAIN, "%s, the longest at least %s\n", text_count(runs).s,
			    longest.s);
	else
		page_printf(page, STYLE_PLAIN, "%s of %s on average, the longest %s\n",
			    text_count(runs).s, latency_text(culprit, "whole_ns", whole).s,
			    longest.s);
}

// Without what other paths have added to it.
static int64_t own_cost(const json_t *path)
{
	return MAX(field_number(path, "cost") - field_number(path, "queued"), 1);
}

static bool is_in_libc(const json_t *frame)
{
	return module_is_libc(field_text(frame, "module"));
}

// Where the C library starts a program or a thread, or an interpreter its script, is the same for
// everyone.
static size_t first_of_interest(const json_t *frames, size_t culprit)
{
	size_t first = 0;

	if (field_is_set(json_array_get(frames, culprit), "managed")) {
		while (!field_is_set(json_array_get(frames, first), "managed"))
			first++;
		return first;
	}
	for (; first < culprit; first++) {
		const json_t *frame = json_array_get(frames, first);
		bool is_entry = !first && field_text(frame, "function")[0] != '[' &&
				is_in_libc(json_array_get(frames, 1));
		if (!is_entry && !is_in_libc(frame))
			break;
	}
	return first;
}

// Recursion shows as one name with a count.
static GPtrArray *names_between(const Page *page, const json_t *frames, size_t from, size_t to)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	bool has_managed = false;

	for (size_t i = from; i < to; i++)
		has_managed |= field_is_set(json_array_get(frames, i), "managed");
	while (from < to) {
		// Between a script's frames stand only its interpreter's, and an offset says
		// nothing.
		if ((has_managed && !field_is_set(json_array_get(frames, from), "managed")) ||
		    !frame_has_name(json_array_get(frames, from))) {
			from++;
			continue;
		}
		const char *function = field_text(json_array_get(frames, from), "function");
		size_t times = 1;
		while (from + times < to &&
		       !strcmp(field_text(json_array_get(frames, from + times), "function"),
			       function))
			times++;
		g_autofree char *safe = short_names_fit(page->names, function, MAX_NAME_WIDTH);
		g_ptr_array_add(names, times > 1 ? g_strdup_printf("%s x%zu", safe, times) :
						   g_strdup(safe));
		from += times;
	}
	return names;
}

// Of the kernel's frames only the last few, which say what it was doing or waiting for.
static GPtrArray *names_below(const Page *page, const json_t *frames, size_t from, size_t to)
{
	size_t kernel = from;

	while (kernel < to && !field_is_set(json_array_get(frames, kernel), "kernel"))
		kernel++;
	// Every syscall and preemption passes through the same few, which say nothing.
	if (to > kernel &&
	    function_enters_kernel(field_text(json_array_get(frames, to - 1), "function")))
		to = kernel;
	GPtrArray *names = names_between(page, frames, from, kernel);
	g_autoptr(GPtrArray) last =
		names_between(page, frames, MAX(kernel + KERNEL_NAMES, to) - KERNEL_NAMES, to);
	if (last->len) {
		g_ptr_array_add(last, NULL);
		g_autofree char *joined = g_strjoinv(" > ", (char **)last->pdata);
		g_ptr_array_add(names, g_strconcat("kernel: ", joined, NULL));
	}
	return names;
}

// On one line: the first name, and as many of the last as fit.
static void print_chain(Page *page, const GPtrArray *names)
{
	const char *gap = " > ...";
	long room = page_room(page) - g_utf8_strlen(names->pdata[0], -1);
	guint from = names->len;

	while (from > 1) {
		long need = g_utf8_strlen(names->pdata[from - 1], -1) + 3;
		if (need + (from > 2 ? (long)strlen(gap) : 0) > room && from < names->len)
			break;
		room -= need;
		from--;
	}
	page_printf(page, STYLE_PLAIN, "%s", (char *)names->pdata[0]);
	page_printf(page, STYLE_DIM, "%s", from > 1 ? gap : "");
	for (guint i = from; i < names->len; i++) {
		page_printf(page, STYLE_DIM, " > ");
		page_printf(page, STYLE_PLAIN, "%s", (char *)names->pdata[i]);
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

static void print_callees(Page *page, const json_t *path)
{
	double total = (double)own_cost(path);

	finding_print_label(page, "into");
	json_each(callee, json_object_get(path, "callees")) {
		bool is_first = callee == json_array_get(json_object_get(path, "callees"), 0);
		g_autofree char *name = short_names_fit(page->names, field_text(callee, "function"),
							MAX_NAME_WIDTH);
		double share = (double)field_number(callee, "cost") / total;
		if (!frame_has_name(callee))
			continue;
		if (!is_first && (share < 0.05 || g_utf8_strlen(name, -1) + 7 > page_room(page)))
			break;
		page_printf(page, STYLE_PLAIN, "%s%s %.0f%%", is_first ? "" : ", ", name,
			    100 * share);
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

// How the kernel puts a thread to sleep says nothing, unless it is the kernel that it waits for.
static size_t skip_sleeping(const json_t *path, size_t end)
{
	const json_t *frames = json_object_get(path, "frames");
	const char *kind = field_text(json_object_get(path, "waiting_on"), "kind");

	while (end &&
	       text_matches_glob("condition future event sleep child stopped frozen", kind) &&
	       field_is_set(json_array_get(frames, end - 1), "kernel"))
		end--;
	return end;
}

// One callee that has nearly all of the cost is followed down; otherwise the largest are listed.
static void print_below(Page *page, const json_t *path, size_t culprit)
{
	const json_t *frames = json_object_get(path, "frames");
	const json_t *first = json_array_get(json_object_get(path, "callees"), 0);
	int64_t cost = own_cost(path);
	size_t end = culprit + 1;

	while (end < json_array_size(frames) &&
	       (!field_is_set(path, "error") ||
		3 * field_number(json_array_get(frames, end), "cost") >= 2 * cost))
		end++;
	if (end > culprit + 1) {
		g_autoptr(GPtrArray) names = names_below(
			page, frames, culprit + 1, MAX(skip_sleeping(path, end), culprit + 1));
		if (names->len) {
			finding_print_label(page, "into");
			print_chain(page, names);
		}
	} else if (10 * field_number(first, "cost") >= cost && !field_is_set(first, "kernel") &&
		   frame_has_name(first)) {
		print_callees(page, path);
	}
}

// A zoom times calls that return, and tells which callee has their time. It cannot tell more about
// a wait whose cause is known.
static bool would_zoom_help(const json_t *path, size_t culprit)
{
	const json_t *frame = json_array_get(json_object_get(path, "frames"), culprit);

	const char *kind = field_text(json_object_get(path, "waiting_on"), "kind");

	return field_number(frame, "runs") > field_number(frame, "cut_runs") &&
	       !json_array_size(json_object_get(path, "chain")) &&
	       !text_matches_glob("cpu* memory stopped frozen sleep", kind);
}

void finding_print(Page *page, const json_t *report, const json_t *path, const char *sign)
{
	const json_t *frames = json_object_get(path, "frames");
	size_t culprit = MIN((size_t)field_number(path, "culprit"),
			     MAX(json_array_size(frames), 1) - 1);
	g_autoptr(GPtrArray) callers = names_between(page, frames,
						     first_of_interest(frames, culprit), culprit);

	print_headline(page, report, path, json_array_get(frames, culprit), sign);
	print_cost(page, report, path);
	finding_print_causes(page, path);
	if (json_array_size(json_object_get(path, "slow_runs")))
		finding_print_slow_runs(page, path);
	else
		print_runs(page, json_array_get(frames, culprit));
	if (callers->len) {
		finding_print_label(page, "from");
		print_chain(page, callers);
	}
	print_below(page, path, culprit);
	// Not shortened or wrapped, so that it can be pasted. What got better needs no confirming.
	if (field_is_set(path, "zoom") && *sign != '-' && would_zoom_help(path, culprit)) {
		finding_print_label(page, "check");
		page_text(page, STYLE_DIM, field_text(path, "zoom"), 0);
		page_printf(page, STYLE_PLAIN, "\n");
	}
	page_printf(page, STYLE_PLAIN, "\n");
}
