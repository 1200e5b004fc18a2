#include "fleet/totals.h"

#include "fleet/service_table.h"
#include "model/query.h"

#include <inttypes.h>

// The view of everything is no sum of the users' views: it would drop when one of theirs ended.
struct ServiceTotals {
	ServiceTable *all;
	GHashTable *users; // ID(uid) to ServiceTable
	int64_t now_ns;
};

ServiceTotals *totals_new(void)
{
	ServiceTotals totals = { services_new(MAX_SERVICES),
				 idmap_new((GDestroyNotify)services_free) };
	return g_memdup2(&totals, sizeof(totals));
}

void totals_free(ServiceTotals *totals)
{
	services_free(totals->all);
	g_hash_table_unref(totals->users);
	g_free(totals);
}

static ServiceTable *services_of_user(ServiceTotals *totals, uint32_t uid)
{
	if (!g_hash_table_contains(totals->users, ID(uid)) &&
	    g_hash_table_size(totals->users) < MAX_USERS)
		g_hash_table_insert(totals->users, ID(uid), services_new(MAX_SERVICES_PER_USER));
	return g_hash_table_lookup(totals->users, ID(uid));
}

static void add_times(uint64_t sums[STATE_COUNT], const uint64_t ns[STATE_COUNT])
{
	for (int state = 0; state < STATE_COUNT; state++)
		sums[state] += ns[state];
}

static void add_thread(ServiceTotals *totals, const Dict *dict, uint32_t thread,
		       const uint64_t ns[STATE_COUNT])
{
	ServiceTable *own = services_of_user(totals, dict_thread(dict, thread)->owner);

	add_times(services_join_thread(totals->all, dict, thread, totals->now_ns)->ns, ns);
	if (own)
		add_times(services_join_thread(own, dict, thread, totals->now_ns)->ns, ns);
}

static gboolean forget_in(void *uid, void *services, void *before_ns)
{
	return !services_forget(services, *(int64_t *)before_ns);
}

// Threads that agree in this are credited to the same members.
typedef struct {
	uint32_t labels[SERVICE_LABELS], unit, container, owner;
	uint32_t kind; // not 0
} Group;

static Group group_of(const Thread *thread)
{
	bool is_kernel = thread_is_kernels_own(thread);
	Group group = { .unit = thread->labels[LABEL_UNIT],
			.container = thread->labels[LABEL_CONTAINER],
			.owner = thread->owner,
			.kind = 1 + is_kernel };

	for (int i = is_kernel; i < SERVICE_LABELS; i++)
		group.labels[i] = thread->labels[service_labels[i]];
	return group;
}

// An Account for each group, of its first thread. In the order of merit.
static GArray *sum_groups(const Profile *chunk)
{
	g_autofree Account *own = g_new0(Account, chunk->dict->threads.count);
	g_autoptr(GList) threads = threads_by_time_run(chunk);
	GArray *sums = array_new(Account);
	Intern groups;

	array_each(const Account, account, chunk->accounts) {
		own[account->thread].thread = account->thread;
		add_times(own[account->thread].ns, account->ns);
	}
	intern_init(&groups, sizeof(Group));
	for (GList *at = threads; at; at = at->next) {
		const Account *account = &own[GPOINTER_TO_SIZE(at->data)];
		if (!account->thread)
			continue;
		Group group = group_of(dict_thread(chunk->dict, account->thread));
		uint32_t index = intern_add(&groups, &group) - 1;
		Account *sum = array_slot(sums, Account, index);
		sum->thread = sum->thread ?: account->thread;
		add_times(sum->ns, account->ns);
	}
	intern_clear(&groups);
	return sums;
}

void totals_add(ServiceTotals *totals, const Profile *chunk)
{
	g_autoptr(GArray) sums = sum_groups(chunk);

	totals->now_ns = MAX(totals->now_ns, chunk->window.end_ns);
	array_each(const Account, sum, sums)
		add_thread(totals, chunk->dict, sum->thread, sum->ns);

	int64_t before_ns = totals->now_ns - SERIES_REMEMBERED_NS;
	services_forget(totals->all, before_ns);
	g_hash_table_foreach_remove(totals->users, forget_in, &before_ns);
}

// Whether a backslash before this text would look like one of the escapes below.
static bool looks_escaped(const char *text)
{
	if (text[0] != 'x' || !g_ascii_isxdigit(text[1]) || !g_ascii_isxdigit(text[2]))
		return false;
	gunichar c = g_ascii_xdigit_value(text[1]) << 4 | g_ascii_xdigit_value(text[2]);
	return c == '\\' || g_unichar_iscntrl(c);
}

// Prometheus has no escape for a control character, so the value gets the four characters \x1b.
// Two names must not become one series, for which it would refuse the scrape's samples. Other
// backslashes stay as they are, as systemd's names are full of them.
static char *without_controls(const char *selector)
{
	GString *out = g_string_new(NULL);

	for (const char *at = selector; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);
		if (g_unichar_iscntrl(c)) {
			g_string_append_printf(out, "\\\\x%02x", c);
		} else if (c == '\\') {
			g_string_append_len(out, at++, 2);
			g_string_append(out, *at == '\\' && looks_escaped(at + 1) ? "x5c" : "");
		} else {
			g_string_append_unichar(out, c);
		}
	}
	return g_string_free(out, FALSE);
}

char *service_labels_text(const char *service)
{
	g_autoptr(Selector) selector = selector_new();
	g_autoptr(GString) text = g_string_new(NULL);

	selector_add(selector, LABEL_SERVICE_NAME, service, false, NULL);
	selector_print(selector, text);
	return without_controls(text->str);
}

static void write_member(const Service *member, const char *metric, GString *out)
{
	const uint64_t second = SECOND;
	g_autofree char *selector = without_controls(member->selector);

	for (int state = 0; state < STATE_COUNT; state++)
		g_string_append_printf(out, "%s{%s,state=\"%s\"} %" PRIu64 ".%09" PRIu64 "\n",
				       metric, selector, state_names[state],
				       member->ns[state] / second, member->ns[state] % second);
}

bool totals_write(const ServiceTotals *totals, int64_t viewer, const char *metric, GString *out,
		  GError **err)
{
	const ServiceTable *services = viewer == EVERYONE ?
					       totals->all :
					       g_hash_table_lookup(totals->users, ID(viewer));
	if (!services)
		return g_hash_table_size(totals->users) < MAX_USERS ||
		       fail(err, ERROR_UNAVAILABLE,
			    "totals are kept for %d users at a time, and yours are not among them; ask with a token or full rights",
			    MAX_USERS);

	g_autoptr(GList) members = services_members(services);
	for (GList *at = members; at; at = at->next)
		if (((Service *)at->data)->seen_ns >= totals->now_ns - SERIES_SHOWN_NS)
			write_member(at->data, metric, out);
	return true;
}
