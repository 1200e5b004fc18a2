#include "model/job.h"

#include <sys/wait.h>

struct Job {
	bool began_earlier;   // some thread did, so there is no need to look further
	GHashTable *parents;  // ID(thread) to ID(the thread that made it)
	GHashTable *finished; // ID(thread) of those that exited of their own accord
};

Job *job_new(void)
{
	return g_memdup2(&(Job){ false, idmap_new(NULL), idmap_new(NULL) }, sizeof(Job));
}

void job_free(Job *job)
{
	g_hash_table_unref(job->parents);
	g_hash_table_unref(job->finished);
	g_free(job);
}

void job_see_threads(Job *job, const Dict *dict, Span window)
{
	for (uint32_t i = 1; i < dict->threads.count && !job->began_earlier; i++) {
		const Thread *thread = dict_thread(dict, i);
		job->began_earlier = thread->start_ns < window.start_ns;
		g_hash_table_insert(job->parents, ID(thread->id), ID(thread->parent_id));
	}
}

void job_see_exits(Job *job, const Dict *dict, const GArray *exits, Span window)
{
	if (job->began_earlier)
		return;
	array_each(const Exit, exit, exits)
		if (span_holds(window, exit->time_ns) && WIFEXITED(exit->status))
			g_hash_table_add(job->finished, ID(dict_thread(dict, exit->thread)->id));
}

JobState job_state(const Job *job)
{
	GHashTableIter threads;
	void *thread, *parent, *root = NULL;
	size_t roots = 0;

	g_hash_table_iter_init(&threads, job->parents);
	while (g_hash_table_iter_next(&threads, &thread, &parent)) {
		if (!g_hash_table_contains(job->parents, parent)) {
			root = thread;
			roots++;
		}
	}
	if (job->began_earlier || roots != 1)
		return JOB_NONE;
	return g_hash_table_contains(job->finished, root) ? JOB_FINISHED : JOB_UNFINISHED;
}
