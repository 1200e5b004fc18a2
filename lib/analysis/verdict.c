#include "analysis/verdict.h"

#include "classify/tasks.h"

// Each stack is looked at once.
static uint32_t find_task_process(const Profile *profile)
{
	const Dict *dict = profile->dict;
	g_autofree bool *seen_stacks = g_new0(bool, dict->stacks.count);
	g_autofree bool *seen_frames = g_new0(bool, dict->frames.count);
	g_autoptr(GHashTable) read = idmap_new(NULL);

	array_each(const Sample, sample, profile->samples)
		if (sample->kind == SAMPLE_TASK)
			g_hash_table_add(read, ID(dict_thread(dict, sample->thread)->pid));
	array_each(const Sample, sample, profile->samples) {
		bool is_read = g_hash_table_contains(read,
						     ID(dict_thread(dict, sample->thread)->pid));
		for (uint32_t at = sample->kind == SAMPLE_BLOCKED && !is_read ? sample->stack : 0;
		     at && !seen_stacks[at]; at = dict_stack(dict, at)->parent) {
			uint32_t frame = dict_stack(dict, at)->frame;
			if (!seen_frames[frame] && frame_runs_tasks(dict, frame))
				return dict_thread(dict, sample->thread)->labels[LABEL_COMM];
			seen_stacks[at] = seen_frames[frame] = true;
		}
	}
	return 0;
}

// The other causes lose counts or names, and no thread's time.
static bool has_losses(const Profile *profile)
{
	return profile->lost[LOSS_SWEEP] || profile->lost[LOSS_NO_STORAGE] ||
	       profile->lost[LOSS_STORE] || profile->lost[LOSS_RING_FULL] ||
	       profile->lost[LOSS_OVER_BUDGET];
}

// A window can begin before capture did, and its heading says so.
static bool has_gaps(const Profile *profile)
{
	array_each(const Span, gap, profile->gaps)
		if (gap->start_ns > profile->window.start_ns)
			return true;
	return false;
}

BlindSpots blind_spots_find(const Profile *profile)
{
	return (BlindSpots){ find_task_process(profile), has_losses(profile), has_gaps(profile) };
}

static bool is_notable(const Tree *tree, const Finding *finding)
{
	const Profile *profile = tree->profile;
	double window_ns = (double)(span_length(profile->window) - spans_length(profile->gaps));

	return (double)finding->cost >= MIN(MIN_NOTABLE_SHARE * window_ns, MIN_NOTABLE_NS) ||
	       finding->causes.longest_wait_ns >= MIN_NOTABLE_WAIT_NS;
}

const Finding *findings_first_notable(const Tree *tree, const GArray *findings)
{
	array_each(const Finding, finding, findings)
		if (is_notable(tree, finding))
			return finding;
	return NULL;
}
