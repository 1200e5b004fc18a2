#include "report/idle_notes.h"

#include "analysis/idle_check.h"
#include "classify/idle.h"

// Hidden time gets a note from this share of what is shown.
#define NOTEWORTHY 0.25
#define NAME_WIDTH 48

void note_hidden_stall(const Tree *tree, Profile *profile, const Query *query)
{
	const Node *root = tree_node(tree, 0);
	double least_ns = NOTEWORTHY * (double)root->cost;

	if (!metric_counts(query->metric, &(Sample){ .kind = SAMPLE_BLOCKED }) ||
	    (double)root->idle_ns <= least_ns)
		return;
	bool has_children = selector_is_empty(query->selector) && (!query->pid || query->children);
	HiddenStall stall = hidden_stall_find(tree, has_children);
	if ((double)stall.ns <= least_ns)
		return;
	g_autofree char *waiter = text_safe(node_name(tree, stall.waiter), NAME_WIDTH);
	g_autofree char *operation = text_safe(node_name(tree, stall.operation), NAME_WIDTH);
	profile_note(
		profile,
		"%s of the hidden waiting may be a stall: %s waits in %s in the middle of %s. --idle ranks it.",
		text_duration((int64_t)stall.ns).s, waiter,
		dict_string(profile->dict, stall.syscall),
		stall.waiter == stall.operation ? "its work" : operation);
}

// A recording of one command has no selection either, but it has no kernel threads.
static bool is_whole_host(const Profile *profile, const Query *query)
{
	if (!selector_is_empty(query->selector) || query->pid)
		return false;
	array_each(const Sample, sample, profile->samples)
		if (thread_is_kernels_own(dict_thread(profile->dict, sample->thread)))
			return true;
	return false;
}

void note_mere_waiting(const Tree *tree, Profile *profile, const Query *query, const json_t *first,
		       const uint32_t *ranks)
{
	const json_t *culprit = json_array_get(json_object_get(first, "frames"),
					       field_number(first, "culprit"));

	if (query->metric != METRIC_WALL || query->idle || !culprit ||
	    !field_is_set(first, "syscall") || !is_whole_host(profile, query) ||
	    !threads_only_wait(tree, ranks, 1))
		return;
	g_autofree char *rule = idle_rule_for(field_text(first, "process"),
					      field_text(culprit, "function"),
					      field_text(first, "syscall"));
	profile_note(
		profile,
		"The threads of path 1 did nothing but wait there. If they hang, `dwell stuck` says since when. "
		"If they wait for work, give --idle-rules a file with the line `%s`.",
		rule);
}
