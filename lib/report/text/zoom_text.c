// The text of a zoom.
#include "report/text/printers.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>

#define HISTOGRAM_BAR 40
#define SHARE_BAR 10
#define MAX_ROWS 12
#define MAX_UNFINISHED_ROWS 5
#define SPIKE_FACTOR 20
#define SPIKE_SHARE 0.05

static void print_bar(Page *page, double share, int width)
{
	int length = (int)ceil(CLAMP(share, 0, 1) * width - 0.001);

	for (int i = 0; i < width; i++)
		page_printf(page, STYLE_PLAIN, "%c", i < length ? '#' : ' ');
}

static void print_function(Page *page, const json_t *report, const json_t *own)
{
	int64_t count = field_number(own, "count"), window_ns = field_number(own, "observed_ns");

	page_frame(page, STYLE_BOLD, own, page->width - 24);
	page_printf(page, STYLE_PLAIN, " in process %" PRId64 "\n%s call%s in %s",
		    field_number(report, "pid"), text_count(count).s, count == 1 ? "" : "s",
		    text_duration(window_ns).s);
	if (field_is_set(own, "mean_ns"))
		page_printf(page, STYLE_PLAIN, ": mean %s, median %s, p99 %s, longest %s",
			    duration_or_dash(own, "mean_ns").s, duration_or_dash(own, "p50_ns").s,
			    duration_or_dash(own, "p99_ns").s, duration_or_dash(own, "max_ns").s);
	page_printf(page, STYLE_PLAIN, ".\n");
}

static double own_share(const json_t *calls)
{
	double share = 1;

	json_each(call, calls)
		share -= call_index ? field_real(call, "share") : 0;
	return CLAMP(share, 0, 1);
}

// The first callee that matters because of a few long calls, or NULL.
static const json_t *find_spiky(const json_t *calls)
{
	json_each(call, calls) {
		int64_t usual_ns = field_number(call, "p50_ns");
		if (call_index && field_real(call, "share") >= SPIKE_SHARE &&
		    field_number(call, "max_ns") >= MILLISECOND &&
		    field_number(call, "max_ns") / SPIKE_FACTOR > usual_ns &&
		    field_number(call, "mean_ns") > 2 * usual_ns)
			return call;
	}
	return NULL;
}

static void print_verdict(Page *page, const json_t *calls)
{
	const json_t *top = json_array_get(calls, 1), *spiky = find_spiky(calls);
	double share = field_real(top, "share");
	g_autoptr(GString) text = g_string_new(NULL);

	if (!field_is_set(top, "share"))
		return;
	if (own_share(calls) > share)
		g_string_printf(text, "%s of its time is in its own code, or in what is inlined.",
				text_percent(own_share(calls)).s);
	else
		g_string_printf(text, "%s of its time is in %s.", text_percent(share).s,
				field_text(top, "function"));
	if (spiky)
		g_string_append_printf(text, " %s usually takes %s, but up to %s.",
				       field_text(spiky, "function"),
				       duration_or_dash(spiky, "p50_ns").s,
				       duration_or_dash(spiky, "max_ns").s);
	page_wrap(page, STYLE_BOLD, text->str, 0);
}

static void print_callee(Page *page, const json_t *call, TextStyle style)
{
	bool has_share = field_is_set(call, "share");

	page_printf(page, style, "%6s ",
		    has_share ? text_percent(field_real(call, "share")).s : "-");
	print_bar(page, field_real(call, "share"), SHARE_BAR);
	page_printf(page, style, " %9s%c %8s %8s %8s  ", text_count(field_number(call, "count")).s,
		    field_is_set(call, "retired") ? '+' : ' ', duration_or_dash(call, "mean_ns").s,
		    duration_or_dash(call, "p99_ns").s, duration_or_dash(call, "max_ns").s);
	page_frame(page, style, call, page_room(page));
	if (field_is_set(call, "other_targets"))
		page_printf(page, STYLE_DIM, " and others");
	if (field_number(call, "unreturned"))
		page_printf(page, STYLE_DIM, ", %s unfinished",
			    text_count(field_number(call, "unreturned")).s);
	g_string_append_c(page->text, '\n');
}

static void print_callees(Page *page, const json_t *calls)
{
	size_t rows = 0;
	double rest = 0;
	bool any_retired = false;

	json_each(call, calls) {
		if (!call_index || field_is_set(call, "tail_call"))
			continue;
		if (!rows++)
			page_printf(page, STYLE_DIM, "\n%6s %*s %9s  %8s %8s %8s  %s\n", "SHARE",
				    SHARE_BAR, "", "CALLS", "MEAN", "P99", "LONGEST",
				    "CALLEE (called from)");
		if (rows > MAX_ROWS && !field_number(call, "unreturned")) {
			rest += field_real(call, "share");
			continue;
		}
		print_callee(page, call, rows == 1 ? STYLE_BOLD : STYLE_PLAIN);
		any_retired |= field_is_set(call, "retired");
	}
	if (rest > 0)
		page_printf(page, STYLE_DIM, "%6s %*s  the other callees; --json lists them\n",
			    text_percent(rest).s, SHARE_BAR + 38, "");
	if (rows && field_is_set(json_array_get(calls, 0), "mean_ns")) {
		page_printf(page, STYLE_PLAIN, "%6s ", text_percent(own_share(calls)).s);
		print_bar(page, own_share(calls), SHARE_BAR);
		page_printf(page, STYLE_PLAIN, "%38s  its own code\n", "");
	}
	if (any_retired)
		page_printf(
			page, STYLE_DIM,
			"+ Timed for part of the run: it had more calls, and its share is scaled up.\n");
}

static void print_tail_calls(Page *page, const json_t *calls)
{
	json_each(call, calls) {
		if (!field_is_set(call, "tail_call"))
			continue;
		g_autofree char *text = g_strdup_printf(
			"%s of the calls ended by jumping to %s%s, whose time is not included; zoom into that too.",
			text_count(field_number(call, "count")).s, field_text(call, "function"),
			field_is_set(call, "other_targets") ? " and others" : "");
		page_wrap(page, STYLE_PLAIN, text, 2);
	}
}

static void print_histogram(Page *page, const json_t *histogram)
{
	int64_t most = 1;
	bool in_gap = false;

	json_each(bucket, histogram)
		most = MAX(most, field_number(bucket, "count"));
	if (json_array_size(histogram))
		page_printf(page, STYLE_DIM, "\n%19s %10s\n", "LATENCY", "CALLS");
	json_each(bucket, histogram) {
		int64_t count = field_number(bucket, "count");
		if (count) {
			page_printf(page, STYLE_PLAIN, "%8s - %8s %10s ",
				    duration_or_dash(bucket, "from_ns").s,
				    duration_or_dash(bucket, "to_ns").s, text_count(count).s);
			print_bar(page, 1, (int)ceil((double)count / (double)most * HISTOGRAM_BAR));
			g_string_append_c(page->text, '\n');
		} else if (!in_gap) {
			page_printf(page, STYLE_DIM, "%11s\n", "...");
		}
		in_gap = !count;
	}
}

static void print_unfinished(Page *page, const json_t *report, const json_t *own)
{
	const json_t *unfinished = json_object_get(report, "unfinished");

	if (!field_number(own, "unreturned"))
		return;
	page_printf(page, STYLE_WARNING, "\n%s of the calls did not return",
		    text_count(field_number(own, "unreturned")).s);
	page_printf(page, STYLE_PLAIN, ": still under way, or left by an exception or longjmp.\n");
	json_each(call, unfinished) {
		if (call_index >= MAX_UNFINISHED_ROWS)
			continue;
		page_printf(page, STYLE_PLAIN, "  thread %" PRId64 " entered it %s before the end",
			    field_number(call, "tid"), duration_or_dash(call, "age_ns").s);
		if (field_is_set(call, "callee")) {
			page_printf(page, STYLE_PLAIN, ", and last called ");
			page_text(page, STYLE_PLAIN, field_text(call, "callee"),
				  MAX(page_room(page), 24));
		}
		g_string_append_c(page->text, '\n');
	}
}

void zoom_print(Page *page, const json_t *report)
{
	const json_t *calls = json_object_get(report, "calls"), *own = json_array_get(calls, 0);
	int64_t cost_ns = field_number(report, "probe_cost_ns");

	print_function(page, report, own);
	print_verdict(page, calls);
	print_tail_calls(page, calls);
	print_callees(page, calls);
	print_histogram(page, json_object_get(report, "histogram"));
	print_unfinished(page, report, own);
	g_string_append_c(page->text, '\n');
	if (cost_ns)
		page_printf(
			page, STYLE_DIM,
			"The probes cost the process %s (%s of a CPU), which is not in these times.\n",
			text_duration(cost_ns).s,
			text_percent((double)cost_ns /
				     (double)MAX(field_number(own, "observed_ns"), 1))
				.s);
	notes_print(page, json_object_get(report, "quality"));
}
