// An event loop that owes an answer, and has since started a process, awaits that process.
#include "judge/judging.h"

#define MAX_CHILDREN 64

// ID(a thread) to the accounts of the processes that it has made, the latest last.
static GHashTable *list_children(const Profile *chunk)
{
	GHashTable *children = idmap_new((GDestroyNotify)g_ptr_array_unref);

	array_each(Account, account, chunk->accounts) {
		const Thread *thread = dict_thread(chunk->dict, account->thread);
		if (thread->pid != thread->tid ||
		    thread->start_ns < chunk->window.start_ns - MINUTE)
			continue;
		GPtrArray *list = g_hash_table_lookup(children, ID(thread->parent_id));
		if (!list)
			g_hash_table_insert(children, ID(thread->parent_id),
					    list = g_ptr_array_new());
		g_ptr_array_add(list, account);
	}
	return children;
}

static const Thread *find_child(const Profile *chunk, const GPtrArray *accounts, const Wait *wait)
{
	Span part = span_clip(wait_span(wait), chunk->window);

	for (guint i = accounts->len; i-- > 0 && accounts->len - i <= MAX_CHILDREN;) {
		const Account *account = accounts->pdata[i];
		const Thread *child = dict_thread(chunk->dict, account->thread);
		if (child->start_ns >= wait->evidence->facts.owed_ns - TICKS_NS &&
		    2 * span_length(span_clip(account->span, part)) > span_length(part))
			return child;
	}
	return NULL;
}

void children_find(Judge *judge)
{
	g_autoptr(GHashTable) children = NULL;

	array_each(Wait, wait, judge->waits) {
		if (wait->form != FORM_LISTEN || !wait->evidence->facts.owed_ns ||
		    !wait_has(wait, WAITED_ON_LISTENER | WAITED_ON_CLIENT))
			continue;
		children = children ?: list_children(judge->chunk);
		const GPtrArray *accounts = g_hash_table_lookup(children, ID(wait->thread.id));
		const Thread *child = accounts ? find_child(judge->chunk, accounts, wait) : NULL;
		if (!child)
			continue;
		wait->form = FORM_UPSTREAM;
		wait->awaits_child = true;
		wait->sample->target = TARGET_PIPE;
		wait->sample->waiting_on = 0;
		wait_set_other_end(judge, wait, (OtherEnd){ child->pid, child->tid });
	}
}
