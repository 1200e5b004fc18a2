#include "fleet/service_table.h"

#include "model/selector.h"

#include <string.h>

const Label service_labels[SERVICE_LABELS] = { LABEL_SERVICE_NAME, LABEL_NAMESPACE, LABEL_POD,
					       LABEL_WORKLOAD };

struct ServiceTable {
	unsigned places;
	GHashTable *members; // by selector
	Service *other;	     // among them, or NULL
};

static void member_free(void *item)
{
	Service *member = item;

	for (int i = 0; i < SERVICE_LABELS; i++)
		g_free(member->values[i]);
	g_free(member->selector);
	g_free(member);
}

ServiceTable *services_new(unsigned places)
{
	ServiceTable services = { places, g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
								member_free) };
	return g_memdup2(&services, sizeof(services));
}

void services_free(ServiceTable *services)
{
	g_hash_table_unref(services->members);
	g_free(services);
}

// As much of valid UTF-8 as fits the limit, in whole characters.
static size_t kept_length(const char *value)
{
	size_t length = strnlen(value, MAX_SERVICE_VALUE_BYTES);

	while (length && (value[length] & 0xc0) == 0x80)
		length--;
	return length;
}

static char *make_selector(const char *const values[SERVICE_LABELS])
{
	GString *selector = g_string_sized_new(100);

	for (int i = 0; i < SERVICE_LABELS; i++) {
		if (!*values[i])
			continue;
		g_string_append(selector, selector->len ? "," : "");
		g_string_append(selector, label_names[service_labels[i]]);
		selector_append_value(g_string_append_c(selector, '='), values[i],
				      kept_length(values[i]));
	}
	return g_string_free(selector, FALSE);
}

static bool has_room(const ServiceTable *services, bool is_declared)
{
	unsigned taken = g_hash_table_size(services->members) - !!services->other;
	return taken < services->places - (is_declared ? 0 : services->places / 5);
}

static Service *add_member(ServiceTable *services, const char *const values[SERVICE_LABELS])
{
	Service *member = g_new0(Service, 1);

	for (int i = 0; i < SERVICE_LABELS; i++)
		member->values[i] = g_strndup(values[i], kept_length(values[i]));
	member->selector = make_selector(values);
	g_hash_table_insert(services->members, member->selector, member);
	return member;
}

Service *services_join(ServiceTable *services, const char *const values[SERVICE_LABELS],
		       bool is_declared, int64_t now_ns)
{
	static const char *const other[SERVICE_LABELS] = { SERVICE_OTHER, "", "", "" };
	g_autofree char *selector = make_selector(values);
	Service *member = g_hash_table_lookup(services->members, selector);

	if (!member && *values[0] && strcmp(values[0], SERVICE_OTHER) != 0 &&
	    has_room(services, is_declared))
		member = add_member(services, values);
	if (!member)
		member = services->other = services->other ?: add_member(services, other);
	member->seen_ns = now_ns;
	return member;
}

// Kernel threads count as one service, because their names hold CPU and worker numbers.
Service *services_join_thread(ServiceTable *services, const Dict *dict, uint32_t index,
			      int64_t now_ns)
{
	const Thread *thread = dict_thread(dict, index);
	const char *values[SERVICE_LABELS];

	for (int i = 0; i < SERVICE_LABELS; i++)
		values[i] = dict_label(dict, index, service_labels[i]);
	if (thread_is_kernels_own(thread))
		values[0] = SERVICE_KERNEL;
	return services_join(services, values,
			     thread_is_kernels_own(thread) || thread->labels[LABEL_CONTAINER] ||
				     g_str_has_suffix(dict_label(dict, index, LABEL_UNIT),
						      ".service"),
			     now_ns);
}

static gboolean was_seen_before(void *selector, void *member, void *before_ns)
{
	return ((Service *)member)->seen_ns < *(int64_t *)before_ns;
}

unsigned services_forget(ServiceTable *services, int64_t before_ns)
{
	if (services->other && services->other->seen_ns < before_ns)
		services->other = NULL;
	g_hash_table_foreach_remove(services->members, was_seen_before, &before_ns);
	return g_hash_table_size(services->members);
}

static int by_selector(const void *a, const void *b)
{
	return strcmp(((const Service *)a)->selector, ((const Service *)b)->selector);
}

GList *services_members(const ServiceTable *services)
{
	return g_list_sort(g_hash_table_get_values(services->members), by_selector);
}

GList *threads_by_time_run(const Profile *profile)
{
	g_autoptr(GHashTable) running = idmap_new(NULL);

	array_each(const Account, account, profile->accounts)
		idmap_add(running, account->thread, account->ns[SAMPLE_CPU]);
	// Softirq work on an idle CPU has samples and no account.
	array_each(const Sample, sample, profile->samples)
		idmap_add(running, sample->thread, sample->kind == SAMPLE_CPU ? sample->weight : 0);
	return idmap_by_value(running);
}
