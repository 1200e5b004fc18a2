#include "analysis/stuck.h"

#include "classify/owner.h"
#include "model/origin.h"

// A live thread's totals are read each second.
#define SILENCE_NS (2 * SECOND)
#define FOLLOWED_GROUPS 64

static int64_t last_captured_ns(const Profile *profile)
{
	array_each(const Span, gap, profile->gaps)
		if (gap->end_ns >= profile->window.end_ns)
			return gap->start_ns;
	return profile->window.end_ns;
}

// A sweep takes time, so an open wait reaches a little past the end of its chunk.
static bool waits_at(const Sample *sample, int64_t time_ns)
{
	return sample->flags & SAMPLE_SPAN && sample->time_ns < time_ns &&
	       sample_end(sample) + !!(sample->flags & SAMPLE_OPEN) > time_ns;
}

static bool has_live_account(const Profile *profile, int64_t time_ns)
{
	g_autoptr(GHashTable) ended = idmap_new(NULL);

	array_each(const Exit, exit, profile->exits)
		g_hash_table_add(ended, ID(dict_thread(profile->dict, exit->thread)->id));
	array_each(const Account, account, profile->accounts)
		if (account->span.end_ns > time_ns - SILENCE_NS &&
		    !g_hash_table_contains(ended,
					   ID(dict_thread(profile->dict, account->thread)->id)))
			return true;
	return false;
}

static MissingWaits find_missing(const Profile *profile, int64_t time_ns)
{
	if (profile_is_imported(profile))
		return MISSING_IMPORTED;
	if (profile->lost[LOSS_SWEEP] || profile->lost[LOSS_NO_STORAGE])
		return MISSING_UNREAD;
	array_each(const Sample, sample, profile->samples)
		if (sample->flags & SAMPLE_ROLLED && sample_end(sample) >= time_ns)
			return MISSING_ROLLED;
	return MISSING_NONE;
}

static GArray *find_waiters(const Profile *profile, int64_t time_ns)
{
	GArray *waiters = array_new(Waiter);

	array_each(const Sample, sample, profile->samples) {
		if (!waits_at(sample, time_ns))
			continue;
		const Thread *thread = dict_thread(profile->dict, sample->thread);
		Waiter waiter = {
			.sample = sample,
			.thread = thread,
			.age_ns = sample->waited_ns + (time_ns - sample->time_ns),
			.owner_tid = sample_lock_holder(sample),
			.is_idle = sample->flags & SAMPLE_IDLE,
			.group_key = (uint64_t)thread->labels[LABEL_COMM] << 34 |
				     (uint64_t)sample->stack << 2 |
				     !!(sample->flags & SAMPLE_IDLE) << 1 |
				     !!(sample->flags & SAMPLE_UNCLEAR),
		};
		g_array_append_val(waiters, waiter);
	}
	return waiters;
}

static GArray *mark_cycle(Waiter *first, GHashTable *by_tid)
{
	GArray *tids = array_new(uint32_t);

	for (Waiter *at = first; !at->is_deadlocked;
	     at = g_hash_table_lookup(by_tid, ID(at->owner_tid))) {
		at->is_deadlocked = true;
		g_array_append_vals(tids, &at->thread->tid, 1);
	}
	return tids;
}

// Each thread waits for one owner at most, so a walk that meets its own trail has found a cycle.
static GPtrArray *find_deadlocks(GArray *waiters)
{
	g_autoptr(GHashTable) by_tid = idmap_new(NULL);
	g_autoptr(GHashTable) reached_from = idmap_new(NULL);
	GPtrArray *cycles = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	array_each(Waiter, waiter, waiters)
		if (waiter->owner_tid)
			g_hash_table_insert(by_tid, ID(waiter->thread->tid), waiter);
	array_each(Waiter, start, waiters) {
		Waiter *at = start->owner_tid ? start : NULL;
		for (; at && !g_hash_table_contains(reached_from, at);
		     at = g_hash_table_lookup(by_tid, ID(at->owner_tid)))
			g_hash_table_insert(reached_from, at, start);
		if (at && g_hash_table_lookup(reached_from, at) == start)
			g_ptr_array_add(cycles, mark_cycle(at, by_tid));
	}
	return cycles;
}

static int by_urgency(const void *left, const void *right)
{
	const Waiter *a = left, *b = right;

	if (a->group_key == b->group_key)
		return COMPARE(b->age_ns, a->age_ns);
	return COMPARE(b->group_is_deadlocked, a->group_is_deadlocked) ?:
		       COMPARE(a->is_idle, b->is_idle)		       ?:
		       COMPARE(a->sample->flags & SAMPLE_UNCLEAR, b->sample->flags & SAMPLE_UNCLEAR) ?:
		       COMPARE(b->group_ns, a->group_ns) ?:
							   COMPARE(a->group_key, b->group_key);
}

static void sort_waiters(GArray *waiters)
{
	g_autoptr(GHashTable) oldest = idmap_new(NULL);
	g_autoptr(GHashTable) deadlocked = idmap_new(NULL);

	array_each(const Waiter, waiter, waiters) {
		g_hash_table_insert(oldest, ID(waiter->group_key),
				    ID(MAX(idmap_get(oldest, waiter->group_key), waiter->age_ns)));
		idmap_add(deadlocked, waiter->group_key, waiter->is_deadlocked);
	}
	array_each(Waiter, waiter, waiters) {
		waiter->group_ns = idmap_get(oldest, waiter->group_key);
		waiter->group_is_deadlocked = idmap_get(deadlocked, waiter->group_key);
	}
	g_array_sort(waiters, by_urgency);
}

static void choose_waiters(Stuck *stuck, const Dict *dict, GArray *waiters, bool shows_idle,
			   size_t limit)
{
	size_t groups = 0;
	uint64_t last_key = 0;

	array_each(Waiter, waiter, waiters) {
		if (waiter->is_idle && !shows_idle) {
			stuck->idle_hidden++;
			continue;
		}
		waiter->group = groups += !groups || waiter->group_key != last_key;
		last_key = waiter->group_key;
		if (waiter->sample->kind == SAMPLE_BLOCKED)
			waiter->kind = wait_kind(dict, waiter->sample);
		stuck->unknown_owners += waiter->kind == WAIT_LOCK && !waiter->is_idle &&
					 !waiter->owner_tid && !waiter->sample->peer.pid;
		if (groups <= limit)
			g_array_append_vals(stuck->waiters, waiter, 1);
		else
			stuck->omitted++;
	}
}

static void follow_waiters(Stuck *stuck, const Profile *profile)
{
	g_autoptr(Chains) chains = chains_new(profile);
	g_autoptr(Owners) owners = owners_new(profile->dict);
	g_autoptr(GPtrArray) victim = g_ptr_array_new();
	const Waiter *first = NULL;

	array_each(Waiter, waiter, stuck->waiters) {
		bool is_long = waiter->is_deadlocked || waiter->age_ns >= MIN_NOTABLE_WAIT_NS;
		bool is_unclear = waiter->sample->flags & SAMPLE_UNCLEAR;
		stuck->has_unclear |= is_long && is_unclear;
		if (is_long && !is_unclear && !waiter->is_idle)
			stuck->worst = stuck->worst ?: waiter;
		if (first && first->group == waiter->group) {
			waiter->own = first->own;
			continue;
		}
		first = waiter;
		waiter->own = owners_find_waiter(owners, waiter->sample->stack);
		if (waiter->is_idle || waiter->group > FOLLOWED_GROUPS)
			continue;
		g_ptr_array_set_size(victim, 0);
		g_ptr_array_add(victim, (void *)waiter->sample);
		if ((waiter->chain = chain_find(chains, victim)))
			g_ptr_array_add(stuck->chains, (void *)waiter->chain);
	}
}

Stuck *stuck_new(const Profile *profile, const Query *query, size_t limit)
{
	int64_t time_ns = last_captured_ns(profile);
	g_autoptr(GArray) waiters = find_waiters(profile, time_ns);
	// What looks idle may be the very hang, so a selection hides nothing.
	bool shows_idle = query->idle || query->pid || query->waiting_on ||
			  !selector_is_empty(query->selector);
	Stuck stuck = { .time_ns = time_ns,
			.has_data = waiters->len || has_live_account(profile, time_ns),
			.missing = find_missing(profile, time_ns),
			.waiters = array_new(Waiter),
			.blind_spots = blind_spots_find(profile),
			.chains = g_ptr_array_new_with_free_func((GDestroyNotify)chain_free),
			.deadlocks = find_deadlocks(waiters),
			.tasks = stuck_tasks_find(profile, time_ns, shows_idle, limit) };

	stuck.has_data |= stuck.tasks.groups->len || stuck.tasks.idle_hidden > 0;
	stuck.blind_spots.has_gaps = false; // It is about one moment, which was captured.
	array_each(const Account, account, profile->accounts)
		stuck.last_seen_ns = MAX(stuck.last_seen_ns, account->span.end_ns);
	sort_waiters(waiters);
	choose_waiters(&stuck, profile->dict, waiters, shows_idle, limit);
	follow_waiters(&stuck, profile);
	return g_memdup2(&stuck, sizeof(stuck));
}

void stuck_free(Stuck *stuck)
{
	g_array_unref(stuck->waiters);
	g_ptr_array_unref(stuck->deadlocks);
	g_ptr_array_unref(stuck->chains);
	stuck_tasks_clear(&stuck->tasks);
	g_free(stuck);
}
