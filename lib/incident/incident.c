#include "incident/incident.h"

#include "incident/links.h"

// Edges are only so exact.
#define SLACK_NS (3 * SECOND)
#define MAX_PATHS 5
// A single wait that takes so much of an incident is a hang.
#define HANG_SHARE 0.8
#define MIN_HANG_NS (4 * SECOND)
#define MIN_REGRESSION_NS (30 * SECOND)

static void forget_explanation(Incident *incident)
{
	g_clear_pointer(&incident->result, rank_result_free);
	g_clear_pointer(&incident->profile, profile_free);
	g_clear_pointer(&incident->query, query_free);
}

static void incident_free(void *item)
{
	Incident *incident = item;

	forget_explanation(incident);
	g_ptr_array_unref(incident->episodes);
	g_free(incident);
}

static Incident *add_incident(GPtrArray *incidents)
{
	Incident *incident = g_memdup2(&(Incident){ g_ptr_array_new() }, sizeof(Incident));

	g_ptr_array_insert(incidents, 0, incident);
	return incident;
}

static void add_episode(Incident *incident, const Episode *episode)
{
	incident->span = incident->episodes->len ? span_join(incident->span, episode->span) :
						   episode->span;
	incident->is_open |= episode->is_open;
	incident->cost_ns += episode->cost_ns;
	g_ptr_array_add(incident->episodes, (void *)episode);
}

static const Episode *episode_at(const Incident *incident, guint index)
{
	return incident->episodes->pdata[index];
}

static int by_start(const void *left, const void *right)
{
	const Episode *a = left, *b = right;
	return g_strcmp0(a->host, b->host)			   ?:
		       COMPARE(a->span.start_ns, b->span.start_ns) ?:
		       g_strcmp0(a->service, b->service);
}

static int by_latest(const void *left, const void *right)
{
	const Incident *a = *(const Incident *const *)left, *b = *(const Incident *const *)right;
	return COMPARE(b->span.start_ns, a->span.start_ns);
}

GPtrArray *incidents_by_time(GArray *episodes)
{
	GPtrArray *incidents = g_ptr_array_new_with_free_func(incident_free);
	Incident *last = NULL;

	g_array_sort(episodes, by_start);
	array_each(const Episode, episode, episodes) {
		if (!last || !g_str_equal(episode->host, episode_at(last, 0)->host) ||
		    episode->span.start_ns >
			    MIN(last->span.end_ns + SLACK_NS, last->span.start_ns + EXPLAINED_NS))
			last = add_incident(incidents);
		add_episode(last, episode);
	}
	g_ptr_array_sort(incidents, by_latest);
	return incidents;
}

GPtrArray *incident_names(const Incident *incident, Label label)
{
	GPtrArray *names = g_ptr_array_new();

	for (guint i = 0; i < incident->episodes->len; i++)
		for (int which = 0; which < EPISODE_NAMES; which++) {
			char *name = episode_at(incident, i)->names[which];
			if (episode_labels[which] == label &&
			    !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
				g_ptr_array_add(names, name);
		}
	return names;
}

// So many names that they do not fit a selector are as good as all.
static void select_names(Selector *selector, const Incident *incident, Label label)
{
	g_autoptr(GPtrArray) names = incident_names(incident, label);
	g_autoptr(GString) pattern = g_string_new(NULL);

	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = g_regex_escape_string(names->pdata[i], -1);
		g_string_append_printf(pattern, "%s%s", i ? "|" : "", name);
	}
	if (pattern->len && pattern->len < MAX_SELECTOR_BYTES / 4)
		selector_add(selector, label, names->len > 1 ? pattern->str : names->pdata[0],
			     names->len > 1, NULL);
}

static void select_services(Selector *selector, const Incident *incident, bool names_host)
{
	for (int i = 0; i < EPISODE_NAMES; i++)
		if (names_host || episode_labels[i] != LABEL_HOST)
			select_names(selector, incident, episode_labels[i]);
}

static IncidentKind kind_of_finding(const Incident *incident, const Finding *finding)
{
	const Hop *end = finding->chain ? chain_end(finding->chain) : NULL;
	const Sample *cause = end ? end->sample : finding_typical(finding);
	double hang_ns = HANG_SHARE * (double)span_length(incident->profile->window);

	if (finding->chain && finding->chain->is_cycle)
		return INCIDENT_DEADLOCK;
	if ((end ? end->kind : finding->causes.typical_kind) == WAIT_MEMORY)
		return INCIDENT_MEMORY;
	if (cause && cause->kind == SAMPLE_RUNNABLE)
		return INCIDENT_CPU;
	return (double)finding->causes.longest_wait_ns >= MAX(hang_ns, MIN_HANG_NS) ?
		       INCIDENT_HANG :
		       INCIDENT_SLOWDOWN;
}

// Whatever more load or a new build brings with it, it is that which people need to know.
static IncidentKind kind_of(const Incident *incident)
{
	const Finding *first = ranking_get(incident->result->ranking, 1);
	IncidentKind kind = first ? kind_of_finding(incident, first) : INCIDENT_SLOWDOWN;
	uint64_t load_ns = 0;
	bool is_new = false;

	for (guint i = 0; i < incident->episodes->len; i++) {
		const Episode *episode = episode_at(incident, i);
		load_ns += episode->is_load ? episode->cost_ns : 0;
		is_new |= episode->is_after_new_build &&
			  (episode->is_open || span_length(episode->span) >= MIN_REGRESSION_NS);
	}
	if (kind != INCIDENT_SLOWDOWN && kind != INCIDENT_CPU)
		return kind;
	return is_new && kind == INCIDENT_SLOWDOWN ? INCIDENT_REGRESSION :
	       2 * load_ns > incident->cost_ns	   ? INCIDENT_LOAD :
						     kind;
}

typedef struct {
	const Query *query;
	WindowLoader loader;
	bool names_host;
	size_t room;
	IncidentVisitor visit;
	void *context;
} Explainer;

static bool explain(const Explainer *explainer, Incident *incident, GError **err)
{
	WindowLoader loader = explainer->loader;
	Query *query = incident->query = query_new();
	Span window = span_clip(incident->span,
				(Span){ INT64_MIN, incident->span.start_ns + EXPLAINED_NS });

	query->viewer = explainer->query->viewer;
	query->is_wanted = explainer->query->is_wanted;
	query->asker = explainer->query->asker;
	query->limit = MAX_PATHS;
	select_services(query->selector, incident, explainer->names_host);
	if (!(query->baseline = loader.load(loader.context, query,
					    episode_at(incident, 0)->baseline, err)))
		return false;
	query->command = FOR_RANK;
	if (!(incident->profile = loader.load(loader.context, query, window, err)))
		return false;
	incident->result = rank_result_new(incident->profile, query,
					   MAX(MAX_PATHS, 2 * incident->episodes->len));
	incident->kind = kind_of(incident);
	return true;
}

static bool is_selected(const Incident *incident, const Query *query)
{
	const Profile *profile = incident->profile;

	if (selector_is_empty(query->selector))
		return true;
	array_each(const Account, account, profile->accounts)
		if (selector_matches(query->selector, profile->dict, account->thread, NULL))
			return true;
	return false;
}

static void show(Explainer *explainer, Incident *incident)
{
	if (is_selected(incident, explainer->query)) {
		explainer->visit(explainer->context, incident);
		explainer->room--;
	}
	forget_explanation(incident);
}

// Into one for each cause.
static GPtrArray *split(const Incident *incident)
{
	g_autofree guint *causes = episodes_link(incident->episodes, incident->result->ranking);
	GPtrArray *parts = g_ptr_array_new_with_free_func(incident_free);

	for (guint first = 0; first < incident->episodes->len; first++) {
		Incident *part = causes[first] == first ? add_incident(parts) : NULL;
		for (guint i = first; part && i < incident->episodes->len; i++)
			if (causes[i] == first)
				add_episode(part, episode_at(incident, i));
	}
	return parts;
}

// Adds to *omitted the parts that there is no room for.
static bool show_causes(Explainer *explainer, Incident *incident, size_t *omitted, GError **err)
{
	if (!explain(explainer, incident, err))
		return false;
	g_autoptr(GPtrArray) parts = split(incident);
	if (parts->len == 1)
		return show(explainer, incident), true;
	forget_explanation(incident);
	for (guint i = 0; i < parts->len; i++) {
		*omitted += !explainer->room;
		if (!explainer->room)
			continue;
		if (!explain(explainer, parts->pdata[i], err))
			return false;
		show(explainer, parts->pdata[i]);
	}
	return true;
}

bool incidents_each(GArray *episodes, const Query *query, size_t limit, WindowLoader loader,
		    IncidentVisitor visit, void *context, size_t *omitted, GError **err)
{
	g_autoptr(GPtrArray) incidents = incidents_by_time(episodes);
	Explainer explainer = { query, loader, false, limit, visit, context };

	*omitted = 0;
	array_each(const Episode, episode, episodes)
		explainer.names_host |= !g_str_equal(episode->host,
						     g_array_index(episodes, Episode, 0).host);
	for (guint i = 0; i < incidents->len; i++) {
		if (!explainer.room)
			++*omitted;
		else if (!show_causes(&explainer, incidents->pdata[i], omitted, err))
			return false;
	}
	return true;
}
