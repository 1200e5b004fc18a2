// A chain as text: a line for each thread, down to the code to look at.
#include "report/json/wait_words.h"
#include "report/text/printers.h"

#include <string.h>

// Its nearest caller that has a name of the same sort, and the culprit. The outermost frame
// is every program's.
static void append_frames(GString *line, const json_t *hop)
{
	const json_t *frames = json_object_get(hop, "frames"), *culprit = culprit_frame(hop);
	const char *module = field_text(culprit, "module");

	for (size_t i = MIN((size_t)field_number(hop, "culprit"), json_array_size(frames));
	     i-- > 1;) {
		const json_t *caller = json_array_get(frames, i);
		if (!strcmp(field_text(caller, "function"), MARKER_TASK))
			break;
		if (!frame_has_name(caller) || strcmp(field_text(caller, "module"), module) != 0 ||
		    field_is_set(caller, "managed") != field_is_set(culprit, "managed"))
			continue;
		g_autofree char *name = text_safe(field_text(caller, "function"), 40);
		g_string_append_printf(line, "%s > ", name);
		break;
	}
	append_place(line, culprit, field_text(hop, "process"));
}

static void append_hop(GString *line, const json_t *hop)
{
	int pid = (int)field_number(hop, "pid"), tid = (int)field_number(hop, "tid");

	g_string_append_printf(line, "%s %d ", field_text(hop, "process"), pid);
	if (field_is_set(hop, "task"))
		g_string_append(line, "(a task) ");
	else if (tid != pid)
		g_string_append_printf(line, "(thread %d) ", tid);
	append_waiting(line, json_object_get(hop, "waiting_on"));
	if (place_matters(json_object_get(hop, "waiting_on"), culprit_frame(hop)))
		append_frames(g_string_append(line, " in "), hop);
}

void chain_print(Page *page, const json_t *victim)
{
	const json_t *chain = json_object_get(victim, "chain");

	json_each(hop, chain) {
		g_autoptr(GString) line = g_string_new(NULL);
		bool is_last = hop_index + 1 == json_array_size(chain);
		append_hop(line, hop);
		if (is_last && chain_ends_in(victim, "cycle"))
			g_string_append(line, ", which closes a cycle");
		if (is_last && chain_ends_in(victim, "unseen"))
			g_string_append(line, ", so no thread works on it");
		finding_print_label(page, hop_index ? "" : "while");
		page_wrap_marked(page, is_last ? STYLE_BOLD : STYLE_PLAIN, line->str,
				 is_last && chain_ends_in(victim, "cause") ? "<- look here" : NULL,
				 FINDING_INDENT + FINDING_LABEL_WIDTH + 2);
	}
}
