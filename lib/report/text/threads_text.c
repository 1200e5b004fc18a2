#include "report/text/printers.h"

#include "classify/system_code.h"

#include <string.h>

#define MAX_INDENT 24
// A thread with less of the critical path than this gets no line.
#define MINOR_SHARE 0.005

// The deepest caller outside the C library and the kernel.
static const char *spawner(const json_t *stack)
{
	for (size_t i = json_array_size(stack); i-- > 0;) {
		const json_t *frame = json_array_get(stack, i);
		const char *module = field_text(frame, "module");
		if (!field_is_set(frame, "kernel") && !module_spawns_for_others(module) && *module)
			return field_text(frame, "function");
	}
	return NULL;
}

static char *thread_title(const json_t *thread)
{
	GString *title = g_string_new(NULL);
	bool is_leader = field_number(thread, "pid") == field_number(thread, "tid");

	if (is_leader)
		json_each(argument, json_object_get(thread, "argv"))
			g_string_append_printf(
				title, "%s%s", title->len ? " " : "",
				title->len ? json_string_value(argument) ?: "" :
					     text_basename(json_string_value(argument) ?: ""));
	if (!title->len)
		g_string_printf(title, is_leader ? "%s" : "{%s}", field_text(thread, "thread"));
	if (field_is_set(thread, "merged"))
		g_string_append(title, " (many short-lived)");
	return g_string_free(title, FALSE);
}

static Short id_or_dash(const json_t *thread, const char *key)
{
	Short text = { "-" };

	if (field_is_set(thread, key))
		g_snprintf(text.s, sizeof(text.s), "%d", (int)field_number(thread, key));
	return text;
}

static void print_thread(Page *page, const json_t *thread, int depth)
{
	g_autofree char *title = thread_title(thread);
	const char *from = spawner(json_object_get(thread, "spawn_stack"));
	int64_t waiting = field_number(thread, "waiting_ns");
	const char *signal = sigabbrev_np((int)field_number(thread, "signal"));
	Short status = field_is_set(thread, "exit_status") ?
			       text_count(field_number(thread, "exit_status")) :
			       (Short){ "" };

	page_printf(page, STYLE_PLAIN, "%7s %7s %8s %8s %8s %5s  %*s", id_or_dash(thread, "pid").s,
		    id_or_dash(thread, "tid").s, duration_or_dash(thread, "cpu_ns").s,
		    duration_or_dash(thread, "runnable_ns").s,
		    duration_or_dash(thread, "blocked_ns").s,
		    field_is_set(thread, "signal") && signal ? signal : status.s,
		    MIN(2 * depth, MAX_INDENT), "");
	page_text(page, STYLE_PLAIN, title, MAX(page_room(page) - (from || waiting ? 18 : 0), 20));
	if (waiting)
		page_printf(page, STYLE_DIM, "  waiting %s%s",
			    field_is_set(thread, "at_least") ? ">" : "", text_duration(waiting).s);
	if (from && (!waiting || page_room(page) > 22)) {
		page_printf(page, STYLE_DIM, "  from ");
		page_text(page, STYLE_DIM, from, MAX(page_room(page), 16));
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

typedef struct {
	const json_t *thread;
	int depth;
} Visit;

// Pushes in reverse, so that they are visited by start time. Each list is taken only once.
static void push_children(GArray *stack, GHashTable *children, int64_t parent, int depth)
{
	const GPtrArray *list = g_hash_table_lookup(children, ID(parent));

	for (guint i = list ? list->len : 0; i-- > 0;)
		g_array_append_vals(stack, &(Visit){ list->pdata[i], depth }, 1);
	g_hash_table_remove(children, ID(parent));
}

static void print_tree(Page *page, const json_t *report)
{
	g_autoptr(GHashTable) children = idmap_new((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GArray) stack = array_new(Visit);

	json_each(thread, json_object_get(report, "threads")) {
		void *parent = ID(field_number(thread, "parent_id"));
		if (!g_hash_table_contains(children, parent))
			g_hash_table_insert(children, parent, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(children, parent), (void *)thread);
	}
	push_children(stack, children, 0, 0);
	if (stack->len)
		page_printf(page, STYLE_DIM, "%7s %7s %8s %8s %8s %5s  COMMAND OR {THREAD}\n",
			    "PID", "TID", "RUNNING", "RUNNABLE", "BLOCKED", "EXIT");
	while (stack->len) {
		Visit visit = g_array_index(stack, Visit, stack->len - 1);
		g_array_set_size(stack, stack->len - 1);
		print_thread(page, visit.thread, visit.depth);
		push_children(stack, children, field_number(visit.thread, "id"), visit.depth + 1);
	}
	page_omitted(page, report, "threads with less CPU time");
}

static void print_critical(Page *page, const json_t *report)
{
	double total = (double)MAX(field_number(report, "critical_ns"), 1);
	int64_t rest_ns = field_number(report, "critical_ns");

	page_printf(page, STYLE_PLAIN, "The end waited for these, in this order, for %s in all:\n",
		    text_duration(rest_ns).s);
	page_printf(page, STYLE_DIM, "%12s %8s %6s %7s  COMMAND OR {THREAD}\n", "FROM", "ON PATH",
		    "", "PID");
	json_each(thread, json_object_get(report, "threads")) {
		int64_t ns = field_number(thread, "critical_ns");
		g_autofree char *title = thread_title(thread);
		if ((double)ns < MINOR_SHARE * total)
			continue;
		rest_ns = MAX(rest_ns - ns, 0);
		page_printf(page, STYLE_PLAIN, "%12s %8s %6s %7d  ",
			    clock_text(field_text(thread, "critical_from")).s, text_duration(ns).s,
			    text_percent((double)ns / total).s, (int)field_number(thread, "pid"));
		page_text(page, STYLE_PLAIN, title, MAX(page_room(page), 20));
		page_printf(page, STYLE_PLAIN, "\n");
	}
	if (rest_ns)
		page_printf(page, STYLE_DIM, "%12s %8s %6s %7s  others; --json lists them\n", "",
			    text_duration(rest_ns).s, text_percent((double)rest_ns / total).s, "");
}

void threads_print(Page *page, const json_t *report)
{
	(field_is_set(report, "critical_path") ? print_critical : print_tree)(page, report);
}
