#include "query/parameters.h"

#include "base/text.h"
#include "convert/format_table.h"

#include <string.h>

#define MAX_SECONDS 3600
#define MAX_PID (1 << 22)
#define MAX_LIMIT 1000000
#define MAX_THROUGH 32
#define MAX_RANK 1000
#define MAX_PERCENT 1e6
#define COMM_BYTES 16 // the kernel's, with the final NUL

#define FIELD(name) offsetof(Query, name)

static bool set_switch(Query *query, void *field, const char *value, GError **err)
{
	return text_parse_bool(value, field, err);
}

static bool set_instant(Query *query, void *field, const char *value, GError **err)
{
	return text_parse_instant(value, query->now_ns, field, err);
}

static bool set_number(uint32_t *field, uint32_t max, const char *value, GError **err)
{
	uint64_t number = 0;
	bool good = text_parse_number(value, 1, max, &number, err);

	*field = number;
	return good;
}

static bool set_metric(Query *query, void *field, const char *value, GError **err)
{
	MetricInfo info = metric_info(value, metric_unit(metric_id(value)));

	query->metric = info.id;
	g_strlcpy(query->metric_name, info.name, sizeof(query->metric_name));
	return !strcmp(info.name, value) ||
	       fail(err, ERROR_USAGE, "a name is printable text of at most %d bytes",
		    MAX_METRIC_BYTES);
}

static bool set_estimate(Query *query, void *field, const char *value, GError **err)
{
	int index = text_parse_choice(value, estimate_names, err);
	query->estimate = MAX(index, 0);
	return index >= 0;
}

static bool set_detail(Query *query, void *field, const char *value, GError **err)
{
	static const char *const names[] = { "auto", "full", "minute", "hour", NULL };
	int index = text_parse_choice(value, names, err);

	query->detail = MAX(index, 0);
	return index >= 0;
}

static bool set_format(Query *query, void *field, const char *value, GError **err)
{
	query->format = format_parse(value, err);
	return query->format;
}

static bool set_seconds(Query *query, void *field, const char *value, GError **err)
{
	if (!text_parse_duration(value, SECOND, &query->seconds_ns, err))
		return false;
	if (query->seconds_ns < SECOND / 10 || query->seconds_ns > MAX_SECONDS * SECOND)
		return fail(err, ERROR_USAGE,
			    "must be from 0.1 to %d; for longer, wait and then use since",
			    MAX_SECONDS);
	return true;
}

static bool set_pid(Query *query, void *field, const char *value, GError **err)
{
	return set_number(&query->pid, MAX_PID, value, err);
}

static bool set_tid(Query *query, void *field, const char *value, GError **err)
{
	uint64_t tid = 0;

	return text_parse_number(value, 1, MAX_PID, &tid, err) &&
	       selector_add(query->selector, LABEL_TID, value + strspn(value, "0"), false, err);
}

// The kernel keeps 15 bytes of a name, and people type all of it.
static bool set_comm(Query *query, void *field, const char *value, GError **err)
{
	if (strlen(value) < COMM_BYTES)
		return selector_add(query->selector, LABEL_COMM, value, false, err);
	g_autofree char *cut = g_utf8_make_valid(value, COMM_BYTES - 1);
	return selector_add(query->selector, LABEL_COMM, cut, false, err);
}

// As with systemctl, "nginx" means nginx.service.
static bool set_unit(Query *query, void *field, const char *value, GError **err)
{
	bool has_type = g_regex_match_simple("\\.(service|scope|slice|socket|mount|swap)$", value,
					     0, 0);
	g_autofree char *unit = g_strconcat(value, has_type ? "" : ".service", NULL);
	return selector_add(query->selector, LABEL_UNIT, unit, false, err);
}

// An id, which may be abbreviated as container tools print it, or else a name.
static bool set_container(Query *query, void *field, const char *value, GError **err)
{
	if (!g_regex_match_simple("^[0-9a-f]{12,64}$", value, 0, 0))
		return selector_add(query->selector, LABEL_CONTAINER_NAME, value, false, err);
	g_autofree char *prefix = g_strconcat(value, ".*", NULL);
	return selector_add(query->selector, LABEL_CONTAINER, prefix, true, err);
}

static bool set_select(Query *query, void *field, const char *value, GError **err)
{
	return selector_parse(query->selector, value, err);
}

static bool set_idle(Query *query, void *field, const char *value, GError **err)
{
	if (!text_parse_bool(value, &query->idle, err))
		return false;
	query->no_idle = !query->idle;
	return true;
}

static bool set_no_idle(Query *query, void *field, const char *value, GError **err)
{
	if (!text_parse_bool(value, &query->no_idle, err))
		return false;
	query->idle = !query->no_idle;
	return true;
}

static bool set_limit(Query *query, void *field, const char *value, GError **err)
{
	return set_number(&query->limit, MAX_LIMIT, value, err);
}

static bool set_name(Query *query, void *field, const char *value, GError **err)
{
	char **name = field;

	g_free(*name);
	*name = g_strdup(value);
	return (strlen(value) <= MAX_STRING_BYTES && g_utf8_validate(value, -1, NULL)) ||
	       fail(err, ERROR_USAGE, "a name is UTF-8 text of at most %d bytes", MAX_STRING_BYTES);
}

static bool set_path(Query *query, void *field, const char *value, GError **err)
{
	size_t length = strspn(value, G_CSET_DIGITS G_CSET_a_2_z);

	g_free(query->path);
	query->path = g_strdup(value);
	return (!value[length] && length % PATH_STEP_DIGITS == 0) ||
	       fail(err, ERROR_USAGE, "expected what follows frame= in a link of the web UI");
}

static bool set_rank(Query *query, void *field, const char *value, GError **err)
{
	return set_number(&query->rank, MAX_RANK, value, err);
}

// One name on each line.
static bool set_through(Query *query, void *field, const char *value, GError **err)
{
	g_auto(GStrv) names = g_strsplit(value, "\n", 0);

	query->through = query->through ?: g_ptr_array_new_with_free_func(g_free);
	for (char **name = names; *name; name++)
		g_ptr_array_add(query->through, g_strdup(*name));
	return query->through->len <= MAX_THROUGH ||
	       fail(err, ERROR_USAGE, "name at most %d functions", MAX_THROUGH);
}

static bool set_slot(Query *query, void *field, const char *value, GError **err)
{
	return text_parse_duration(value, SECOND, &query->slot_ns, err);
}

static bool set_baseline_select(Query *query, void *field, const char *value, GError **err)
{
	query->baseline_selector = query->baseline_selector ?: selector_new();
	return selector_parse(query->baseline_selector, value, err);
}

static bool set_normalize(Query *query, void *field, const char *value, GError **err)
{
	int index = text_parse_choice(value, normalize_names, err);
	query->normalize = MAX(index, 0);
	query->has_normalize = true;
	return index >= 0;
}

static bool set_fail_above(Query *query, void *field, const char *value, GError **err)
{
	char *end;
	double percent = g_ascii_strtod(value, &end);

	query->fail_above = percent / 100;
	return (end > value && (!*end || !strcmp(end, "%")) && percent >= 0 &&
		percent <= MAX_PERCENT) ||
	       fail(err, ERROR_USAGE, "expected a percentage, such as 5 or 2.5");
}

const Parameter query_parameters[] = {
	{ "metric", "NAME",
	  "wall (default), cpu, runnable, blocked, offcpu, syscall, spawn or task", FOR_ALL,
	  set_metric },
	{ "seconds", "N", "the next N seconds", FOR_ALL, set_seconds },
	{ "since", "TIME", "from 10m (ago), 03:10, an RFC 3339 or a Unix time",
	  FOR_ALL | FOR_INCIDENTS, set_instant, FIELD(since_ns) },
	{ "until", "TIME", "up to this time", FOR_ALL | FOR_INCIDENTS, set_instant,
	  FIELD(until_ns) },
	{ "detail", "LEVEL", "full, minute or hour; by default the finest that is quick", FOR_ALL,
	  set_detail },
	{ "pid", "PID", "only this process", FOR_ALL, set_pid },
	{ "children", NULL, "with --pid, its descendants too", FOR_ALL, set_switch,
	  FIELD(children) },
	{ "tid", "TID", "only this thread", FOR_ALL, set_tid },
	{ "comm", "NAME", "only processes of this name", FOR_ALL | FOR_INCIDENTS, set_comm },
	{ "unit", "UNIT", "only this systemd unit", FOR_ALL | FOR_INCIDENTS, set_unit },
	{ "container", "ID", "only this container, by id or name", FOR_ALL | FOR_INCIDENTS,
	  set_container },
	{ "select", "SELECTOR", "only threads that match, such as '{comm=~\"post.*\"}'",
	  FOR_ALL | FOR_INCIDENTS, set_select },
	{ "waiting-on", "NAME",
	  "only waits for this path, address or cgroup; * stands for any text", FOR_ALL, set_name,
	  FIELD(waiting_on) },
	{ "idle", NULL, "show idle waits too", FOR_ALL, set_idle },
	{ "estimate", "E", "rank by sample weights (default), conservative or aggressive latency",
	  FOR_RANK, set_estimate },
	{ "slow", NULL, "only what unusually slow runs did", FOR_RANK, set_switch, FIELD(slow) },
	{ "function", "NAME", "with --slow, the runs of this function", FOR_RANK, set_name,
	  FIELD(function) },
	{ "lines", NULL, "each source line instead of each function", FOR_TOP, set_switch,
	  FIELD(lines) },
	{ "function", "NAME", "with --lines, this function's text, callers and callees", FOR_TOP,
	  set_name, FIELD(function) },
	{ "rank", "N", "this finding of `dwell rank` instead of the first", FOR_EXPLAIN, set_rank },
	{ "function", "NAME", "the costliest path to this function instead",
	  FOR_EXPLAIN | FOR_SOURCE, set_name, FIELD(function) },
	{ "module", "PATH",
	  "with --function, its program or library, or the file of one that shares its name",
	  FOR_CODE, set_name, FIELD(module) },
	{ "path", "KEY", "the frame that a link of the web UI selects instead",
	  FOR_EXPLAIN | FOR_SOURCE, set_path },
	{ "suggest", NULL, "ask the model for a fix too", FOR_EXPLAIN, set_switch, FIELD(suggest) },
	{ "plain", NULL, "leave out the model that a daemon would ask", FOR_EXPLAIN, set_switch,
	  FIELD(plain) },
	{ "baseline-since", "TIME", "compare with the window from this time", FOR_RANK | FOR_DIFF,
	  set_instant, FIELD(baseline_since_ns) },
	{ "baseline-until", "TIME", "or up to this time", FOR_RANK | FOR_DIFF, set_instant,
	  FIELD(baseline_until_ns) },
	{ "baseline-select", "SELECTOR", "compare with these threads instead of the same ones",
	  FOR_RANK | FOR_DIFF, set_baseline_select },
	{ "normalize", "HOW",
	  "second, total (as shares), or none (the default for finished commands)",
	  FOR_RANK | FOR_DIFF, set_normalize },
	{ "fail-above", "PERCENT", "exit with 3 if something really grew by this much of the total",
	  FOR_DIFF, set_fail_above },
	{ "contexts", NULL, "in JSON, also the change of each calling context", FOR_DIFF,
	  set_switch, FIELD(contexts) },
	{ "critical-path", NULL, "the chain of threads that decided when the command ended",
	  FOR_THREADS, set_switch, FIELD(critical_path) },
	{ "through", "FUNCTION", "only stacks that hold this function; may be repeated", FOR_CPUS,
	  set_through },
	{ "slot", "LENGTH", "in JSON, also the cost in each slot of time, such as 100ms", FOR_CPUS,
	  set_slot },
	{ "bottom-up", NULL, "callees first, their callers below", FOR_TREE, set_switch,
	  FIELD(bottom_up) },
	{ "format", "FORMAT", NULL, FOR_EXPORT, set_format },
	{ "no-idle", NULL, "leave out idle waits, as the reports do", FOR_EXPORT, set_no_idle },
	{ "keep-argv", NULL,
	  "in html or dwell, keep command-line arguments, which can hold secrets", FOR_EXPORT,
	  set_switch, FIELD(keep_argv) },
	{ "view", "STATE", "what html opens on: the part of a link of the web UI after #",
	  FOR_EXPORT, set_name, FIELD(view) },
	{ "limit", "N", "show at most N rows",
	  (FOR_ALL | FOR_INCIDENTS) & ~(FOR_EXPORT | FOR_EXPLAIN | FOR_SOURCE | FOR_LSP),
	  set_limit },
	{ NULL },
};

const char *parameter_help(const Parameter *parameter)
{
	return parameter->set == set_format ? formats_writable_text() : parameter->help;
}

static bool unknown_parameter(unsigned command, const char *name, GError **err)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (const Parameter *p = query_parameters; p->name; p++)
		if (p->commands & command)
			g_string_append_printf(known, "%s%s", known->len ? ", " : "", p->name);
	return fail(err, ERROR_USAGE, "%.64s: no such parameter here; use %s", name, known->str);
}

bool query_takes(unsigned command, const char *name)
{
	for (const Parameter *p = query_parameters; p->name; p++)
		if (p->commands & command && !strcmp(p->name, name))
			return true;
	return false;
}

bool query_set(Query *query, unsigned command, const char *name, const char *value, GError **err)
{
	g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');

	query->command = command;
	for (const Parameter *p = query_parameters; p->name; p++) {
		if (!(p->commands & command) || strcmp(p->name, dashed) != 0)
			continue;
		if (p->value_name && !*value)
			return fail(err, ERROR_USAGE, "%s: needs a value (%s)", name,
				    parameter_help(p));
		if (p->set(query, (char *)query + p->offset, value, err))
			return true;
		g_prefix_error(err, "%s: ", name);
		return false;
	}
	return unknown_parameter(command, name, err);
}

static bool check_subject(const Query *query, GError **err)
{
	if (query->function && query->command == FOR_RANK && !query->slow)
		return fail(err, ERROR_USAGE, "function says whose slow runs to show; add slow");
	if (query->function && query->command == FOR_TOP && !query->lines)
		return fail(err, ERROR_USAGE, "function says whose lines to show; add lines");
	if (query->module && !query->function)
		return fail(err, ERROR_USAGE, "module says where a function is; add function");
	if (!!query->function + !!query->path + !!query->rank > 1)
		return fail(err, ERROR_USAGE, "use only one of function, path and rank");
	return !(query->plain && query->suggest) ||
	       fail(err, ERROR_USAGE, "suggest needs the model; leave out plain");
}

bool query_check(const Query *query, GError **err)
{
	if (!check_subject(query, err))
		return false;
	if (query->seconds_ns && (query->since_ns >= 0 || query->until_ns >= 0))
		return fail(
			err, ERROR_USAGE,
			"seconds looks ahead and since and until look back; use one or the other");
	if (query->since_ns >= 0 && query->until_ns >= 0 && query->since_ns >= query->until_ns)
		return fail(err, ERROR_USAGE, "since (%s) must be before until (%s)",
			    text_instant(query->since_ns).s, text_instant(query->until_ns).s);
	if (query->baseline_until_ns >= 0 && query->baseline_since_ns >= query->baseline_until_ns)
		return fail(err, ERROR_USAGE, "baseline-since must be before baseline-until");
	if (query->slow && (query_names_baseline(query) || query->estimate != ESTIMATE_WEIGHTS))
		return fail(
			err, ERROR_USAGE,
			"slow compares runs with their usual ones; leave out baseline and estimate");
	if (query->seconds_ns && query->metric >= METRIC_COUNT)
		return fail(
			err, ERROR_USAGE,
			"metric: a daemon captures no \"%s\"; use wall, cpu, runnable, blocked, offcpu, syscall, spawn or task",
			query->metric_name);
	if (query->keep_argv && !format_of(query)->is_whole)
		return fail(err, ERROR_USAGE, "keep-argv: only %s can hold arguments; leave it out",
			    formats_whole_text("and"));
	if (query->children && !query->pid)
		return fail(err, ERROR_USAGE, "children needs a pid to start from");
	if (query->estimate != ESTIMATE_WEIGHTS && query->metric != METRIC_WALL)
		return fail(err, ERROR_USAGE,
			    "latency estimates are of wall time; leave out estimate or metric");
	return true;
}
