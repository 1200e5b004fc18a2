#include "formats/perf_events.h"

#include "formats/perf_lines.h"

// These say how an event was sampled, and not what it counts.
#define SAMPLING_TERMS \
	"^(period|freq|call-graph|stack-size|max-stack|time|(no-)?(inherit|overwrite))(=|$)"
// These modifiers say where it counts. The others, such as precision, can differ between PMUs.
#define SCOPE_MODIFIERS "ukhIG"
#define MAX_EVENTS_ON_PMUS (4 * MAX_METRICS)

// PMU/NAME,TERMS/MODIFIERS, NAME/TERMS/MODIFIERS or NAME:MODIFIERS
typedef struct {
	char *pmu; // "" if it names none
	GString *name, *modifiers;
	Metric metric;
	guint order; // in the file
} Event;

struct PerfEvents {
	Import *import;
	GHashTable *by_text; // ID(string) to Event
};

static void event_free(Event *event)
{
	g_free(event->pmu);
	g_string_free(event->name, TRUE);
	g_string_free(event->modifiers, TRUE);
	g_free(event);
}

PerfEvents *perf_events_new(Import *import)
{
	return g_memdup2(&(PerfEvents){ import, idmap_new((GDestroyNotify)event_free) },
			 sizeof(PerfEvents));
}

void perf_events_free(PerfEvents *events)
{
	g_hash_table_unref(events->by_text);
	g_free(events);
}

static void move_modifiers(Event *event)
{
	Piece name = { event->name->str, event->name->len };
	const char *modifiers = take_tail(&name, ":", PERF_MODIFIERS);

	if (!modifiers)
		return;
	g_string_prepend(event->modifiers, modifiers);
	g_string_truncate(event->name, name.length);
}

static void append_terms(GString *name, const char *terms)
{
	g_auto(GStrv) all = g_strsplit(terms, ",", 0);

	for (char **term = all; *term; term++)
		if (!g_regex_match_simple(SAMPLING_TERMS, *term, 0, 0))
			g_string_append_printf(name, "%s%s", name->len ? "," : "", *term);
}

// An event that is given by its code means something else on each PMU, and keeps its whole text.
static Event *parse_event(const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 4);
	Event event = { NULL, g_string_new(NULL), g_string_new(NULL) };
	bool has_terms = g_strv_length(parts) == 3;

	if (has_terms)
		append_terms(event.name, parts[1]);
	if (has_terms && !event.name->len && *parts[1]) {
		g_string_assign(event.name, parts[0]);
		g_string_assign(event.modifiers, parts[2]);
	} else if (has_terms &&
		   !g_regex_match_simple("^([^,]*=|r[[:xdigit:]]+\\b|$)", event.name->str, 0, 0)) {
		event.pmu = g_strdup(parts[0]);
		g_string_assign(event.modifiers, parts[2]);
	} else {
		g_string_assign(event.name, text);
	}
	event.pmu = event.pmu ?: g_strdup("");
	move_modifiers(&event);
	return g_memdup2(&event, sizeof(event));
}

static bool counts_the_same(const Event *one, const Event *other)
{
	for (const char *letter = SCOPE_MODIFIERS; *letter; letter++)
		if (!strchr(one->modifiers->str, *letter) !=
		    !strchr(other->modifiers->str, *letter))
			return false;
	return g_string_equal(one->name, other->name);
}

// The same event on other PMUs, or NULL. One that a PMU samples twice must not be added up.
static const Event *find_sibling(const PerfEvents *events, const Event *event)
{
	const Event *sibling = NULL;
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, events->by_text);
	while (*event->pmu && g_hash_table_iter_next(&iter, NULL, &value)) {
		const Event *other = value;
		if (!*other->pmu || !counts_the_same(event, other))
			continue;
		if (!strcmp(other->pmu, event->pmu))
			return NULL;
		if (!sibling || other->order < sibling->order)
			sibling = other;
	}
	return sibling;
}

// The first clock is the time on a CPU.
static MetricInfo describe(const Profile *profile, const Event *event, const char *text,
			   bool has_period)
{
	const char *name = event->name->str;
	bool is_clock = has_period && (!strcmp(name, "cpu-clock") || !strcmp(name, "task-clock"));
	const char *unit = is_clock || (has_period && !strcmp(name, "offcpu-time")) ?
				   UNIT_NANOSECONDS :
				   UNIT_COUNT;
	g_autofree char *plain = g_strconcat(name, event->modifiers->len ? ":" : "",
					     event->modifiers->str, NULL);
	MetricInfo info = is_clock ? metric_info("cpu", unit) : extra_metric(plain, unit);

	if (profile_lists(profile, info.id))
		info = extra_metric(text, unit);
	if (profile_lists(profile, info.id))
		info = import_unused_metric(profile, text, unit);
	metric_set_event(&info, *event->pmu ? plain : text, 0);
	return info;
}

static bool add_event(PerfEvents *events, uint32_t string, bool has_period, GError **err)
{
	Profile *profile = events->import->profile;
	const char *text = dict_string(profile->dict, string);
	Event *event = parse_event(text);
	const Event *sibling = find_sibling(events, event);
	MetricInfo info = sibling ? profile_metric(profile, sibling->metric) :
				    describe(profile, event, text, has_period);

	event->metric = info.id;
	event->order = g_hash_table_size(events->by_text);
	g_hash_table_insert(events->by_text, ID(string), event);
	if (!has_period && !perf_is_tracepoint((Piece){ text, strlen(text) }))
		profile_note(
			profile,
			"The samples have no periods, so each counts as 1; perf script -F +period prints them.");
	if (event->order >= MAX_EVENTS_ON_PMUS)
		return import_fail(events->import, err, "it has more than %d events, the limit",
				   MAX_EVENTS_ON_PMUS);
	return import_metric(events->import, &info, err);
}

bool perf_events_find(PerfEvents *events, uint32_t event, bool has_period, Metric *metric,
		      GError **err)
{
	if (!g_hash_table_contains(events->by_text, ID(event)) &&
	    !add_event(events, event, has_period, err))
		return false;
	*metric = ((const Event *)g_hash_table_lookup(events->by_text, ID(event)))->metric;
	return true;
}
