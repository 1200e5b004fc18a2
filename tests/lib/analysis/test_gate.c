// On what scale two sides are compared, and when --fail-above may pass.
#include "story.h"

#include "store/excerpt.h"

#include <signal.h>
#include <sys/wait.h>

typedef enum { FINISHED, KILLED, CUT_SHORT, ATTACHED, TWO_STRANGERS, IMPORTED } Kind;

#define OUTSIDER 99

static uint32_t start(Profile *profile, const char *comm, uint32_t id, uint32_t parent, int64_t ns)
{
	Thread thread = { .id = id, .parent_id = parent, .start_ns = ns, .pid = id, .tid = id };

	thread.labels[LABEL_COMM] = dict_add_string(profile->dict, comm);
	return intern_add(&profile->dict->threads, &thread);
}

// A shell whose child reads for so long, stored and loaded again. Only the child is selected.
static Story recorded(Kind kind, int ms)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Query) query = query_new();
	uint32_t shell = start(profile, "sh", 1, OUTSIDER, EPOCH_NS - (kind == ATTACHED));
	Story story = { profile,
			start(profile, "app", 2, kind == TWO_STRANGERS ? OUTSIDER : 1, EPOCH_NS),
			EPOCH_NS };
	MetricInfo wall = metric_info("wall", UNIT_NANOSECONDS);

	profile->window.start_ns = EPOCH_NS;
	block(&story, ms, "read", "main load libc`read");
	Exit exit = { story.now_ns, shell, kind == KILLED ? SIGINT : W_EXITCODE(0, 0) };
	if (kind != CUT_SHORT)
		g_array_append_val(profile->exits, exit);
	wall.is_default = true;
	g_assert_true(kind != IMPORTED || profile_add_metric(profile, &wall, NULL));

	g_autoptr(GBytes) bytes = excerpt_write(profile);
	g_autoptr(Store) store = excerpt_open(bytes, "file", NULL);
	g_assert_true(query_set(query, FOR_DIFF, "comm", "app", NULL));
	return (Story){ store_load(store, profile->window, query, NULL) };
}

static json_t *compare(Kind old, Kind new, int ms, const Report *report, const char *parameters)
{
	Story before = recorded(old, 1000), after = recorded(new, ms);

	return tell_beside(&after, &before, report, parameters);
}

TEST(the_gate_passes_only_what_is_known_not_to_have_grown)
{
	static const struct {
		Kind before, after;
		int ms; // against 1,000
		const char *asked, *normalize, *failed;
	} cases[] = {
		{ FINISHED, FINISHED, 2000, "", "none", "true" },
		{ FINISHED, FINISHED, 1070, "", "none", "true" },
		{ FINISHED, FINISHED, 1040, "", "none", "false" },
		{ FINISHED, FINISHED, 500, "", "none", "false" },
		{ FINISHED, FINISHED, 2000, " normalize=second", "second", "false" },
		{ FINISHED, FINISHED, 2000, " normalize=total", "total", "false" },
		{ FINISHED, CUT_SHORT, 2000, "", "none", "true" },
		{ FINISHED, CUT_SHORT, 1000, "", "none", "null" },
		{ FINISHED, KILLED, 500, " normalize=none", "none", "null" },
		{ FINISHED, ATTACHED, 2000, "", "second", "null" },
		{ KILLED, KILLED, 2000, "", "second", "false" },
		{ CUT_SHORT, CUT_SHORT, 2000, "", "second", "false" },
		{ ATTACHED, ATTACHED, 2000, "", "second", "false" },
		{ TWO_STRANGERS, TWO_STRANGERS, 2000, "", "second", "false" },
		{ IMPORTED, IMPORTED, 2000, "", "second", "null" },
		{ IMPORTED, IMPORTED, 1010, "", "second", "false" },
		{ IMPORTED, IMPORTED, 2000, " normalize=second", "second", "false" },
		{ IMPORTED, IMPORTED, 2000, " normalize=none", "none", "true" },
	};

	each(c, cases) {
		g_autofree char *parameters = g_strconcat("fail-above=5", c->asked, NULL);
		g_autoptr(json_t) diff = compare(c->before, c->after, c->ms, &report_diff,
						 parameters);
		g_autofree char *failed = json_dumps(json_object_get(diff, "failed"),
						     JSON_ENCODE_ANY);
		g_autofree char *text = text_of(&report_diff, diff);
		if (!g_str_equal(field_text(json_object_get(diff, "baseline"), "normalize"),
				 c->normalize) ||
		    !g_str_equal(failed, c->failed) ||
		    g_str_equal(failed, "null") != !!strstr(text, "cannot decide"))
			g_error("case %td gives %s: %s", c - cases, failed, text);
	}
}

TEST(rank_compares_finished_commands_by_totals_too)
{
	g_autoptr(json_t) rank = compare(FINISHED, FINISHED, 2000, &report_rank, NULL);

	assert_path(rank, 1, "load", 1000);
}

TEST(totals_of_a_window_that_was_mostly_missed_do_not_pass)
{
	Story before = recorded(ATTACHED, 1000), after = recorded(ATTACHED, 300);
	Span *window = &after.profile->window;

	spans_add(after.profile->gaps, (Span){ window->end_ns, EPOCH_NS + SECOND });
	window->end_ns = EPOCH_NS + SECOND;
	g_autoptr(json_t) diff = tell_beside(&after, &before, &report_diff,
					     "normalize=none fail-above=5");
	g_assert_true(json_is_null(json_object_get(diff, "failed")));
}
