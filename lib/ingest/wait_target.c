#include "ingest/wait_target.h"

#include "model/limit.h"

#include <arpa/inet.h>

static void append_path(GString *name, const struct waited *waited)
{
	const char *end = waited->name + sizeof(waited->name);

	for (const char *part = waited->name, *next; part < end && *part; part = next + 1) {
		if (!(next = memchr(part, 0, end - part)))
			break;
		g_string_prepend_c(g_string_prepend(name, part), '/');
	}
	if (waited->flags & WAITED_NAME_CUT)
		g_string_prepend(name, "...");
}

// A client's own port is left out: it is another one for each connection.
static void append_inet(GString *name, const struct waited *waited)
{
	struct in6_addr long_form;
	char address[INET6_ADDRSTRLEN];

	memcpy(&long_form, waited->address, sizeof(long_form));
	bool is_mapped = waited->family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&long_form);
	bool is_long = waited->family == AF_INET6 && !is_mapped;
	inet_ntop(is_long ? AF_INET6 : AF_INET, waited->address + (is_mapped ? 12 : 0), address,
		  sizeof(address));
	if (waited->target == TARGET_SERVER)
		g_string_printf(name, is_long ? "[%s]:%u" : "%s:%u", address, waited->port);
	else if (waited->target == TARGET_CLIENT)
		g_string_printf(name, "%s on port %u", address, waited->port);
	else
		g_string_printf(name, "port %u", waited->port);
}

// An abstract name begins with a NUL.
static void append_unix(GString *name, const struct waited *waited)
{
	bool is_abstract = !waited->name[0] && waited->name[1];

	g_string_printf(name, "%s%.*s", is_abstract ? "@" : "", WAITED_NAME_BYTES - 1,
			waited->name + is_abstract);
}

WaitTarget *wait_target_new(const struct waited *waited)
{
	g_autoptr(GString) name = g_string_new(NULL);

	if (waited->family == AF_INET || waited->family == AF_INET6)
		append_inet(name, waited);
	else if (waited->family == AF_UNIX)
		append_unix(name, waited);
	else if (!waited->family)
		append_path(name, waited);

	WaitTarget *target = g_malloc(sizeof(*target) + name->len + 1);
	*target = (WaitTarget){ { waited->id, waited->owed_id, waited->upstream_id,
				  (int64_t)waited->asked_ns, (int64_t)waited->owed_ns,
				  waited->service, waited->own_service, waited->holder_pid,
				  waited->flags },
				waited->quota,
				waited->memory,
				waited->target };
	g_stpcpy(target->name, name->str);
	return target;
}

void wait_target_describe(const WaitTarget *target, Dict *dict, Sample *sample)
{
	if (sample->flags & SAMPLE_THROTTLED)
		return sample_set_quota(sample, dict, target ? &target->quota : &(struct limit){});
	if (!target || !sample_is_blocked(sample))
		return;
	sample->target = target->target;
	sample->waiting_on = dict_add_string(dict, target->name);
}
