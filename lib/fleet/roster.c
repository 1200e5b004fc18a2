#include "fleet/roster.h"

#include <string.h>

const Label service_labels[SERVICE_LABELS] = { LABEL_SERVICE_NAME, LABEL_NAMESPACE, LABEL_POD };

struct Roster {
	unsigned places;
	GHashTable *members; // by selector
	Member *other;	     // among them, or NULL
};

static void member_free(void *item)
{
	Member *member = item;

	for (int i = 0; i < SERVICE_LABELS; i++)
		g_free(member->values[i]);
	g_free(member->selector);
	g_free(member);
}

Roster *roster_new(unsigned places)
{
	Roster roster = { places,
			  g_hash_table_new_full(g_str_hash, g_str_equal, NULL, member_free) };
	return g_memdup2(&roster, sizeof(roster));
}

void roster_free(Roster *roster)
{
	g_hash_table_unref(roster->members);
	g_free(roster);
}

// As much of valid UTF-8 as fits the limit, in whole characters.
static size_t kept_length(const char *value)
{
	size_t length = strnlen(value, MAX_SERVICE_VALUE_BYTES);

	while (length && (value[length] & 0xc0) == 0x80)
		length--;
	return length;
}

// The format has these three escapes and no others.
static void append_escaped(GString *out, const char *value)
{
	for (const char *end = value + kept_length(value); value < end; value++) {
		if (*value == '\\' || *value == '"' || *value == '\n')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *value == '\n' ? 'n' : *value);
	}
}

static char *make_selector(const char *const values[SERVICE_LABELS])
{
	GString *selector = g_string_sized_new(100);

	for (int i = 0; i < SERVICE_LABELS; i++) {
		if (!*values[i])
			continue;
		g_string_append(selector, selector->len ? "," : "");
		g_string_append(selector, label_names[service_labels[i]]);
		append_escaped(g_string_append(selector, "=\""), values[i]);
		g_string_append_c(selector, '"');
	}
	return g_string_free(selector, FALSE);
}

static bool has_room(const Roster *roster, bool is_declared)
{
	unsigned taken = g_hash_table_size(roster->members) - !!roster->other;
	return taken < roster->places - (is_declared ? 0 : roster->places / 5);
}

static Member *add_member(Roster *roster, const char *const values[SERVICE_LABELS])
{
	Member *member = g_new0(Member, 1);

	for (int i = 0; i < SERVICE_LABELS; i++)
		member->values[i] = g_strndup(values[i], kept_length(values[i]));
	member->selector = make_selector(values);
	g_hash_table_insert(roster->members, member->selector, member);
	return member;
}

Member *roster_join(Roster *roster, const char *const values[SERVICE_LABELS], bool is_declared,
		    int64_t now_ns)
{
	static const char *const other[SERVICE_LABELS] = { SERVICE_OTHER, "", "" };
	g_autofree char *selector = make_selector(values);
	Member *member = g_hash_table_lookup(roster->members, selector);

	if (!member && *values[0] && strcmp(values[0], SERVICE_OTHER) != 0 &&
	    has_room(roster, is_declared))
		member = add_member(roster, values);
	if (!member)
		member = roster->other = roster->other ?: add_member(roster, other);
	member->seen_ns = now_ns;
	return member;
}

// Kernel threads count as one service, because their names hold CPU and worker numbers.
Member *roster_join_thread(Roster *roster, const Dict *dict, uint32_t index, int64_t now_ns)
{
	const Thread *thread = dict_thread(dict, index);
	const char *values[SERVICE_LABELS];

	for (int i = 0; i < SERVICE_LABELS; i++)
		values[i] = dict_label(dict, index, service_labels[i]);
	if (thread_is_kernels_own(thread))
		values[0] = SERVICE_KERNEL;
	return roster_join(roster, values,
			   thread_is_kernels_own(thread) || thread->labels[LABEL_CONTAINER] ||
				   g_str_has_suffix(dict_label(dict, index, LABEL_UNIT),
						    ".service"),
			   now_ns);
}

static gboolean was_seen_before(void *selector, void *member, void *before_ns)
{
	return ((Member *)member)->seen_ns < *(int64_t *)before_ns;
}

unsigned roster_forget(Roster *roster, int64_t before_ns)
{
	if (roster->other && roster->other->seen_ns < before_ns)
		roster->other = NULL;
	g_hash_table_foreach_remove(roster->members, was_seen_before, &before_ns);
	return g_hash_table_size(roster->members);
}

static int by_selector(const void *a, const void *b)
{
	return strcmp(((const Member *)a)->selector, ((const Member *)b)->selector);
}

GList *roster_members(const Roster *roster)
{
	return g_list_sort(g_hash_table_get_values(roster->members), by_selector);
}

GList *threads_by_merit(const Profile *profile)
{
	g_autoptr(GHashTable) running = idmap_new(NULL);

	array_each(const Account, account, profile->accounts)
		idmap_add(running, account->thread, account->ns[SAMPLE_CPU]);
	// Softirq work on an idle CPU has samples and no account.
	array_each(const Sample, sample, profile->samples)
		idmap_add(running, sample->thread, sample->kind == SAMPLE_CPU ? sample->weight : 0);
	return idmap_by_value(running);
}
