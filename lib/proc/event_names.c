#include "proc/event_names.h"

#include "base/clock.h"
#include "base/text.h"
#include "proc/pfm.h"

#include <linux/perf_event.h>
#include <string.h>

#define MAX_PERIOD 4000000000
#define MAX_WEIGHT (1ULL << 48) // so that sums cannot overflow
// Default periods are primes, which stay out of step with loops.
#define EACH 1
#define RARE 10007
#define COMMON 200003
#define CONSTANT 2000003
// Any faster, and the kernel throttles the event without saying how much it missed.
#define MIN_CLOCK_PERIOD (100 * MICROSECOND)

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
	const char *name, *alias;
	uint32_t type;
	uint64_t config, period;
} generic[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), CONSTANT },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), CONSTANT },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), COMMON },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), RARE },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), CONSTANT },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), RARE },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), COMMON },
	{ "stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND), CONSTANT },
	{ "stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND), CONSTANT },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), CONSTANT },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), CONSTANT },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), CONSTANT },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), 101 },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), 101 },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), EACH },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), 11 },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), EACH },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), EACH },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), EACH },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), 11 },
};

// Without perf's :u or :k. Returns the default period, or 0 for a name that it does not know.
static uint64_t encode_plain(const char *name, EventCode *code)
{
	guint64 raw;

	for (size_t i = 0; i < G_N_ELEMENTS(generic); i++) {
		if (strcmp(name, generic[i].name) != 0 && g_strcmp0(name, generic[i].alias))
			continue;
		*code = (EventCode){ generic[i].type, generic[i].config };
		return generic[i].period;
	}
	if (*name != 'r' || !g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, &raw, NULL))
		return 0;
	*code = (EventCode){ PERF_TYPE_RAW, raw };
	return COMMON;
}

static uint64_t encode(const char *name, EventCode *code, GError **err)
{
	bool only_user = g_str_has_suffix(name, ":u"), only_kernel = g_str_has_suffix(name, ":k");
	g_autofree char *plain = g_strndup(name, strlen(name) - (only_user || only_kernel ? 2 : 0));
	uint64_t period = encode_plain(plain, code);

	if (!period)
		return pfm_encode(name, code, err) ? COMMON : 0;
	code->exclude_kernel = only_user;
	code->exclude_user = only_kernel;
	return period;
}

bool event_is_clock(EventCode code)
{
	return code.type == PERF_TYPE_SOFTWARE &&
	       (code.config == PERF_COUNT_SW_CPU_CLOCK || code.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_parse(const char *text, PerfEvent *event, GError **err)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", 3);
	const char *name = parts[0] ?: "", *number = parts[0] && parts[1] ? parts[1] : "";
	const char *title = g_strv_length(parts) == 3 && *parts[2] ? parts[2] : name;

	if (!*name || strlen(name) > MAX_METRIC_BYTES)
		return fail(
			err, ERROR_USAGE,
			"expected EVENT,PERIOD,TITLE, such as page-faults,100,faults, with an EVENT of at most %d bytes",
			MAX_METRIC_BYTES);
	uint64_t period = encode(name, &event->code, err);
	if (!period)
		return false;
	bool is_clock = event_is_clock(event->code);
	if (*number &&
	    !text_parse_number(number, is_clock ? MIN_CLOCK_PERIOD : 1, MAX_PERIOD, &period, err))
		return g_prefix_error(err, "the period (each event needs its own -e): "), false;
	if (metric_id(title) < METRIC_COUNT)
		return fail(err, ERROR_USAGE, "%s is a built-in metric; choose another title",
			    title);
	event->metric = metric_info(title, is_clock ? UNIT_NANOSECONDS : UNIT_COUNT);
	metric_set_event(&event->metric, name, period);
	return !strcmp(event->metric.name, title) ||
	       fail(err, ERROR_USAGE, "a title is printable text of at most %d bytes",
		    MAX_METRIC_BYTES);
}

uint64_t event_scale(uint64_t count, uint64_t enabled_ns, uint64_t running_ns)
{
	if (!running_ns || running_ns >= enabled_ns)
		return count;
	unsigned __int128 scaled = ((unsigned __int128)count * enabled_ns + running_ns / 2) /
				   running_ns;
	return MIN(scaled, MAX_WEIGHT);
}
