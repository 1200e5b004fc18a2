#include "judge/judging.h"

Judge *judge_new(bool is_command)
{
	Judge *judge = g_new0(Judge, 1);

	judge->is_command = is_command;
	judge->matcher = idle_matcher_new(NULL);
	recent_init(&judge->sites, sizeof(Site));
	recent_init(&judge->threads, sizeof(KnownThread));
	recent_init(&judge->ends, sizeof(OtherEnd));
	recent_init(&judge->task_sites, sizeof(TaskSite));
	recent_init(&judge->acceptors, sizeof(uint32_t));
	judge->activities = array_new(Activity);
	return judge;
}

static void forget_stacks(Judge *judge)
{
	g_clear_pointer(&judge->kinds, wait_kinds_free);
	g_clear_pointer(&judge->hashes, g_hash_table_unref);
	g_clear_pointer(&judge->dict, dict_unref);
}

static void use_dict(Judge *judge, Dict *dict)
{
	if (dict == judge->dict)
		return;
	forget_stacks(judge);
	judge->dict = dict_ref(dict);
	judge->hashes = idmap_new(NULL);
	judge->kinds = wait_kinds_new(dict);
}

void judge_free(Judge *judge)
{
	forget_stacks(judge);
	idle_matcher_free(judge->matcher);
	recent_clear(&judge->sites);
	recent_clear(&judge->threads);
	recent_clear(&judge->ends);
	recent_clear(&judge->task_sites);
	recent_clear(&judge->acceptors);
	g_array_unref(judge->activities);
	g_free(judge);
}

static void forget_old(Judge *judge)
{
	int64_t now_ns = judge->chunk->window.end_ns;

	activities_age(judge);
	recent_age(&judge->sites, now_ns);
	recent_age(&judge->threads, now_ns);
	recent_age(&judge->ends, now_ns);
	recent_age(&judge->task_sites, now_ns);
	recent_age(&judge->acceptors, now_ns);
}

void judge_chunk(Judge *judge, Profile *chunk, const GArray *evidence, GArray *tasks)
{
	g_autoptr(GArray) waits = judge->waits = array_new(Wait);
	g_autoptr(GHashTable) tids = judge->tids = idmap_new(NULL);
	g_autoptr(GHashTable) ran = judge->ran = idmap_new(NULL);
	g_autoptr(GHashTable) held = judge->held = idmap_new(NULL);
	g_autoptr(GHashTable) tasks_held = judge->tasks_held = idmap_new(NULL);

	use_dict(judge, chunk->dict);
	judge->chunk = chunk;
	judge->tasks = tasks;
	array_each(const Account, account, chunk->accounts)
		g_hash_table_insert(tids, ID(dict_thread(chunk->dict, account->thread)->tid),
				    ID(account->thread));
	waits_describe(judge, evidence);
	children_find(judge);
	activities_add(judge);
	other_ends_find(judge);
	habits_learn(judge);
	decide_all(judge);
	task_samples_add(chunk, tasks);
	forget_old(judge);
}
