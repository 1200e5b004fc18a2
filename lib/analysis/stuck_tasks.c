#include "analysis/stuck_tasks.h"

#include "analysis/thresholds.h"
#include "classify/owner.h"

#define FOLLOWED_GROUPS 16

static uint32_t marks_of(const ParkedGroup *group)
{
	return group->sample->flags & (SAMPLE_IDLE | SAMPLE_UNCLEAR);
}

static GArray *find_groups(const Profile *profile, int64_t time_ns)
{
	g_autoptr(GHashTable) places = idmap_new(NULL);
	GArray *groups = array_new(ParkedGroup);

	array_each(const Sample, sample, profile->samples) {
		if (sample->kind != SAMPLE_TASK || sample->flags & SAMPLE_ROLLED ||
		    sample->time_ns >= time_ns || sample_end(sample) < time_ns)
			continue;
		uint64_t key = hash_mix((uint64_t)dict_thread(profile->dict, sample->thread)->pid
						<< 32 |
					sample->stack) +
			       (sample->flags & (SAMPLE_IDLE | SAMPLE_UNCLEAR));
		if (!idmap_get(places, key))
			idmap_add(places, key, groups->len + 1);
		ParkedGroup *group = array_slot(groups, ParkedGroup, idmap_get(places, key) - 1);
		group->count += (double)sample->weight / (double)sample->waited_ns;
		if (!group->sample || sample->age_ms > group->sample->age_ms)
			group->sample = sample;
		group->age_ns = group->sample->age_ms * (uint64_t)MILLISECOND;
	}
	return groups;
}

static int urgency(const ParkedGroup *group)
{
	return marks_of(group) & SAMPLE_IDLE ? 0 : marks_of(group) ? 1 : 2;
}

static int by_urgency(const void *left, const void *right)
{
	const ParkedGroup *a = left, *b = right;

	return COMPARE(urgency(b), urgency(a))				?:
		       (urgency(a) ? COMPARE(b->age_ns, a->age_ns) : 0) ?:
		       COMPARE(b->count, a->count)			?:
		       COMPARE(a->sample, b->sample);
}

// A leak looks like spare workers, but there are more of it. Idle connections are none.
static bool may_be_leak(const ParkedGroup *group)
{
	return group->count >= MIN_LEAKED_TASKS && !group->sample->target;
}

static void clear_group(void *group)
{
	g_clear_pointer(&((ParkedGroup *)group)->chain, chain_free);
}

// Of a runtime's own task, the function that parks it says less than the one that it runs.
static uint32_t find_own(Owners *owners, const Dict *dict, uint32_t stack)
{
	uint32_t own = owners_find_own(owners, stack);

	if (owners_kind(owners, dict_stack(dict, own)->frame) > CODE_RUNTIME)
		return own;
	for (uint32_t at = own;
	     at && !(dict_frame(dict, dict_stack(dict, at)->frame)->flags & FRAME_MARKER);
	     at = dict_stack(dict, at)->parent)
		own = at;
	return own;
}

static void follow_groups(StuckTasks *tasks, const Profile *profile)
{
	g_autoptr(Chains) chains = chains_new(profile);
	g_autoptr(Owners) owners = owners_new(profile->dict);
	int followed = 0;

	array_each(ParkedGroup, group, tasks->groups) {
		g_autoptr(GPtrArray) victim = g_ptr_array_new();
		bool is_long = group->age_ns >= MIN_NOTABLE_WAIT_NS;
		group->kind = wait_kind(profile->dict, group->sample);
		group->own = find_own(owners, profile->dict, group->sample->stack);
		tasks->has_unclear |= is_long && marks_of(group) == SAMPLE_UNCLEAR;
		if (is_long && !marks_of(group))
			tasks->worst = tasks->worst ?: group;
		g_ptr_array_add(victim, (void *)group->sample);
		if (urgency(group) && followed++ < FOLLOWED_GROUPS)
			group->chain = chain_find(chains, victim);
	}
}

StuckTasks stuck_tasks_find(const Profile *profile, int64_t time_ns, bool shows_idle, size_t limit)
{
	g_autoptr(GArray) all = find_groups(profile, time_ns);
	StuckTasks tasks = { array_new(ParkedGroup) };

	g_array_set_clear_func(tasks.groups, clear_group);
	g_array_sort(all, by_urgency);
	array_each(const ParkedGroup, group, all) {
		if (!urgency(group) && !shows_idle && !may_be_leak(group))
			tasks.idle_hidden += group->count;
		else if (tasks.groups->len < limit)
			g_array_append_vals(tasks.groups, group, 1);
		else
			tasks.omitted += group->count;
	}
	if (tasks.groups->len)
		follow_groups(&tasks, profile);
	return tasks;
}

void stuck_tasks_clear(StuckTasks *tasks)
{
	g_array_unref(tasks->groups);
}
