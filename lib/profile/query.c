#include "profile/query.h"

#include "base/text.h"

#include <string.h>

#define MAX_PID (1 << 22)
#define MAX_LIMIT 1000000

const char *const estimate_names[] = { "weights", "conservative", "aggressive", NULL };
const char *const format_names[] = { "pprof", "folded", NULL };

Query *query_new(void)
{
	Query query = {
		.now_ns = clock_ns(CLOCK_REALTIME),
		.since_ns = -1,
		.until_ns = -1,
		.selector = selector_new(),
		.viewer = EVERYONE,
	};
	return g_memdup2(&query, sizeof(query));
}

void query_free(Query *query)
{
	selector_free(query->selector);
	g_free(query);
}

static bool set_metric(Query *query, const char *value, GError **err)
{
	int index = text_parse_choice(value, metric_names, err);
	query->metric = MAX(index, 0);
	return index >= 0;
}

static bool set_estimate(Query *query, const char *value, GError **err)
{
	int index = text_parse_choice(value, estimate_names, err);
	query->estimate = MAX(index, 0);
	return index >= 0;
}

static bool set_detail(Query *query, const char *value, GError **err)
{
	static const char *const names[] = { "auto", "full", "minute", "hour", NULL };
	int index = text_parse_choice(value, names, err);

	query->detail = MAX(index, 0);
	return index >= 0;
}

static bool set_format(Query *query, const char *value, GError **err)
{
	int index = text_parse_choice(value, format_names, err);
	query->format = MAX(index, 0);
	return index >= 0;
}

static bool set_seconds(Query *query, const char *value, GError **err)
{
	if (!text_parse_duration(value, SECOND, &query->seconds_ns, err))
		return false;
	if (query->seconds_ns < SECOND / 10 || query->seconds_ns > MAX_SECONDS * SECOND)
		return fail(err, ERROR_USAGE,
			    "must be from 0.1 to %d; for longer, wait and then use since",
			    MAX_SECONDS);
	return true;
}

static bool set_since(Query *query, const char *value, GError **err)
{
	return text_parse_instant(value, query->now_ns, &query->since_ns, err);
}

static bool set_until(Query *query, const char *value, GError **err)
{
	return text_parse_instant(value, query->now_ns, &query->until_ns, err);
}

static bool set_pid(Query *query, const char *value, GError **err)
{
	uint64_t pid = 0;
	bool good = text_parse_number(value, 1, MAX_PID, &pid, err);

	query->pid = pid;
	return good;
}

static bool set_tid(Query *query, const char *value, GError **err)
{
	uint64_t tid = 0;

	return text_parse_number(value, 1, MAX_PID, &tid, err) &&
	       selector_add(query->selector, LABEL_TID, value + strspn(value, "0"), false, err);
}

// The kernel keeps 15 bytes of a name, and people type all of it.
static bool set_comm(Query *query, const char *value, GError **err)
{
	if (strlen(value) < NAME_BYTES)
		return selector_add(query->selector, LABEL_COMM, value, false, err);
	g_autofree char *cut = g_utf8_make_valid(value, NAME_BYTES - 1);
	return selector_add(query->selector, LABEL_COMM, cut, false, err);
}

// As with systemctl, "nginx" means nginx.service.
static bool set_unit(Query *query, const char *value, GError **err)
{
	bool has_type = g_regex_match_simple("\\.(service|scope|slice|socket|mount|swap)$", value,
					     0, 0);
	g_autofree char *unit = g_strconcat(value, has_type ? "" : ".service", NULL);
	return selector_add(query->selector, LABEL_UNIT, unit, false, err);
}

// An id, which may be abbreviated as container tools print it, or else a name.
static bool set_container(Query *query, const char *value, GError **err)
{
	if (!g_regex_match_simple("^[0-9a-f]{12,64}$", value, 0, 0))
		return selector_add(query->selector, LABEL_CONTAINER_NAME, value, false, err);
	g_autofree char *prefix = g_strconcat(value, ".*", NULL);
	return selector_add(query->selector, LABEL_CONTAINER, prefix, true, err);
}

static bool set_select(Query *query, const char *value, GError **err)
{
	return selector_parse(query->selector, value, err);
}

static bool set_children(Query *query, const char *value, GError **err)
{
	return text_parse_bool(value, &query->children, err);
}

static bool set_idle(Query *query, const char *value, GError **err)
{
	return text_parse_bool(value, &query->idle, err);
}

static bool set_bottom_up(Query *query, const char *value, GError **err)
{
	return text_parse_bool(value, &query->bottom_up, err);
}

static bool set_limit(Query *query, const char *value, GError **err)
{
	uint64_t limit = 0;
	bool good = text_parse_number(value, 1, MAX_LIMIT, &limit, err);

	query->limit = limit;
	return good;
}

const Parameter query_parameters[] = {
	{ "metric", "NAME", "wall (default), cpu, runnable, blocked, offcpu, syscall or spawn",
	  FOR_ALL, set_metric },
	{ "seconds", "N", "the next N seconds", FOR_ALL, set_seconds },
	{ "since", "TIME", "from 10m (ago), 03:10, an RFC 3339 or a Unix time", FOR_ALL,
	  set_since },
	{ "until", "TIME", "up to this time", FOR_ALL, set_until },
	{ "detail", "LEVEL", "full, minute or hour; by default the finest that is quick", FOR_ALL,
	  set_detail },
	{ "pid", "PID", "only this process", FOR_ALL, set_pid },
	{ "children", NULL, "with --pid, its descendants too", FOR_ALL, set_children },
	{ "tid", "TID", "only this thread", FOR_ALL, set_tid },
	{ "comm", "NAME", "only processes of this name", FOR_ALL, set_comm },
	{ "unit", "UNIT", "only this systemd unit", FOR_ALL, set_unit },
	{ "container", "ID", "only this container, by id or name", FOR_ALL, set_container },
	{ "select", "SELECTOR", "only threads that match, such as '{comm=~\"post.*\"}'", FOR_ALL,
	  set_select },
	{ "idle", NULL, "show idle waits too", FOR_ALL, set_idle },
	{ "estimate", "E", "rank by sample weights (default), conservative or aggressive latency",
	  FOR_RANK, set_estimate },
	{ "bottom-up", NULL, "callees first, their callers below", FOR_TREE, set_bottom_up },
	{ "format", "FORMAT", "pprof or folded", FOR_EXPORT, set_format },
	{ "limit", "N", "show at most N rows", FOR_ALL & ~FOR_EXPORT, set_limit },
	{ NULL },
};

static bool unknown_parameter(unsigned user, const char *name, GError **err)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (const Parameter *p = query_parameters; p->name; p++)
		if (p->users & user)
			g_string_append_printf(known, "%s%s", known->len ? ", " : "", p->name);
	return fail(err, ERROR_USAGE, "%.64s: no such parameter here; use %s", name, known->str);
}

bool query_set(Query *query, unsigned user, const char *name, const char *value, GError **err)
{
	g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');

	for (const Parameter *p = query_parameters; p->name; p++) {
		if (!(p->users & user) || strcmp(p->name, dashed) != 0)
			continue;
		if (p->value_name && !*value)
			return fail(err, ERROR_USAGE, "%s: needs a value (%s)", name, p->help);
		if (p->set(query, value, err))
			return true;
		g_prefix_error(err, "%s: ", name);
		return false;
	}
	return unknown_parameter(user, name, err);
}

bool query_check(const Query *query, GError **err)
{
	if (query->seconds_ns && (query->since_ns >= 0 || query->until_ns >= 0))
		return fail(
			err, ERROR_USAGE,
			"seconds looks ahead and since and until look back; use one or the other");
	if (query->since_ns >= 0 && query->until_ns >= 0 && query->since_ns >= query->until_ns)
		return fail(err, ERROR_USAGE, "since (%s) must be before until (%s)",
			    text_instant(query->since_ns).s, text_instant(query->until_ns).s);
	if (query->children && !query->pid)
		return fail(err, ERROR_USAGE, "children needs a pid to start from");
	if (query->estimate != ESTIMATE_WEIGHTS && query->metric != METRIC_WALL)
		return fail(err, ERROR_USAGE,
			    "latency estimates are of wall time; leave out estimate or metric");
	return true;
}

bool query_window_in(const Query *query, Span recording, Span *window, GError **err)
{
	if (query->seconds_ns)
		return fail(
			err, ERROR_USAGE,
			"--seconds waits for a daemon's next seconds; for a recording use --since and --until");
	window->end_ns = query->until_ns < 0 ? recording.end_ns : query->until_ns;
	window->start_ns = query->since_ns < 0 ? MIN(recording.start_ns, window->end_ns) :
						 query->since_ns;
	window->end_ns = MAX(window->start_ns, window->end_ns);
	return true;
}

char *query_selection(const Query *query)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (query->pid)
		g_string_printf(text, "pid %u%s", query->pid,
				query->children ? " and its descendants" : "");
	if (!selector_is_empty(query->selector))
		selector_print(query->selector, g_string_append(text, text->len ? " with " : ""));
	return text->len ? g_strdup(text->str) : NULL;
}
