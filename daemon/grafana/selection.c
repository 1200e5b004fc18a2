#include "grafana/selection.h"

#include "grafana/stack_filter.h"

#include <string.h>

#define MAX_SELECTORS 16
#define DEFAULT_WINDOW_MS (HOUR / MILLISECOND)
// Later times, in the 22nd century, are taken for this one, so that nanoseconds cannot overflow.
#define LAST_MS ((1LL << 62) / MILLISECOND)

// One selector.
typedef struct {
	const ProfileType *type; // NULL for any
	Selector *selector;
	bool with_idle;
} Branch;

typedef struct {
	GrafanaCall *call;
	Branch branches[MAX_SELECTORS];
	size_t branch_count;
	StackFilter *stacks;
	bool (*visit)(void *context, const SelectedPart *piece, GError **err);
	void *context;
} Scan;

static void scan_clear(Scan *scan)
{
	for (size_t i = 0; i < scan->branch_count; i++)
		selector_free(scan->branches[i].selector);
	g_clear_pointer(&scan->stacks, stack_filter_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

// Dashboard variables put the type before the braces: wall:wall:...{comm="nginx"}
static bool take_type(const char **text, const ProfileType **type, GError **err)
{
	*text += strspn(*text, " \t\r\n");
	g_autofree char *id = g_strndup(*text, strcspn(*text, "{=!\"'` \t\r\n"));

	if (!strchr(id, ':'))
		return true;
	const ProfileType *named = profile_type_find(id, err);
	if (named && *type && named != *type)
		return fail(err, ERROR_USAGE, "the selector names another profile type than %s",
			    (*type)->id);
	*text += strlen(id);
	*type = named;
	return named;
}

// The store skips the threads that a lone selector does not take, and so has less to copy.
static bool add_branch(Scan *scan, const Selection *selection, const char *text, Query *query,
		       GError **err)
{
	Branch *branch = &scan->branches[scan->branch_count++];

	branch->selector = selector_new();
	if (selection->type_id && !(branch->type = profile_type_find(selection->type_id, err)))
		return false;
	if (!take_type(&text, &branch->type, err) ||
	    !selector_parse_any(branch->selector, text, err)) {
		g_prefix_error(err, "label selector: ");
		return false;
	}
	branch->with_idle = selection->with_idle ||
			    selector_mentions(branch->selector, label_name(LABEL_IDLE));
	return selection->selector_count > 1 || selector_parse_any(query->selector, text, err);
}

static bool add_branches(Scan *scan, const Selection *selection, Query *query, GError **err)
{
	if (selection->selector_count > MAX_SELECTORS)
		return fail(err, ERROR_USAGE, "more than %d selectors; join some with =~\"a|b\"",
			    MAX_SELECTORS);
	for (size_t i = 0; i < selection->selector_count; i++)
		if (!add_branch(scan, selection, selection->selectors[i], query, err))
			return false;
	return selection->selector_count || add_branch(scan, selection, "", query, err);
}

typedef struct {
	const Labeling *labeling;
	const Dict *dict;
	Short *room;
} Reader;

static const char *read_label(const char *name, const void *context)
{
	const Reader *reader = context;
	int label = label_find(name);

	return label < 0 ? "" : labeling_value(reader->labeling, reader->dict, label, reader->room);
}

static bool takes_type(const Branch *branch, const ProfileType *type)
{
	return !branch->type || branch->type == type;
}

static bool scan_takes(const Scan *scan, const Dict *dict, const Labeling *labeling, GError **err)
{
	Reader reader = { labeling, dict, &(Short){} };

	for (const Branch *b = scan->branches; b < scan->branches + scan->branch_count && !*err;
	     b++)
		if (takes_type(b, &profile_types[labeling->type]) &&
		    (b->with_idle || !labeling->idle) &&
		    selector_matches(b->selector, dict, labeling->thread, err) &&
		    selector_matches_others(b->selector, read_label, &reader, err))
			return true;
	return false;
}

typedef struct {
	bool judged, taken, listed;
	uint32_t index; // among the piece's labelings, once listed
} Verdict;

// Selectors are evaluated once for each labeling, not for each sample.
static void match_type(Scan *scan, const ProfileType *type, SelectedPart *piece, GError **err)
{
	g_autoptr(GArray) verdicts = array_new(Verdict);
	const Dict *dict = piece->profile->dict;
	Intern seen;

	intern_init(&seen, sizeof(Labeling));
	array_each(const Sample, sample, piece->profile->samples) {
		if (!metric_counts(type->metric, sample) || !sample->weight)
			continue;
		Labeling labeling = labeling_of(sample, type);
		uint32_t known = intern_add(&seen, &labeling);
		Verdict *verdict = array_slot(verdicts, Verdict, known);
		if (!verdict->judged)
			*verdict = (Verdict){ true, scan_takes(scan, dict, &labeling, err) };
		bool taken = verdict->taken && stack_filter_takes(scan->stacks, sample, err);
		if (*err)
			break;
		if (taken && !verdict->listed) {
			*verdict = (Verdict){ true, true, true, piece->labelings->len };
			g_array_append_val(piece->labelings, labeling);
		}
		if (taken)
			g_array_append_vals(piece->matches,
					    &(SelectedSample){ sample, verdict->index }, 1);
	}
	intern_clear(&seen);
}

static bool scan_takes_type(const Scan *scan, const ProfileType *type)
{
	for (size_t i = 0; i < scan->branch_count; i++)
		if (takes_type(&scan->branches[i], type))
			return true;
	return false;
}

static bool scan_piece(void *context, Profile *profile, GError **err)
{
	Scan *scan = context;

	stack_filter_use(scan->stacks, profile->dict);
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		scan->call->summary->lost[cause] += profile->lost[cause];
	for (guint i = 0; i < profile->notes->len; i++)
		profile_note(scan->call->summary, "%s", (char *)profile->notes->pdata[i]);

	for (const ProfileType *type = profile_types; type < profile_types + TYPE_COUNT; type++) {
		if (!scan_takes_type(scan, type))
			continue;
		g_autoptr(GArray) labelings = array_new(Labeling);
		g_autoptr(GArray) matches = array_new(SelectedSample);
		SelectedPart piece = { profile, labelings, matches };
		GError *cause = NULL;
		match_type(scan, type, &piece, &cause);
		if (cause)
			return g_propagate_error(err, cause), false;
		if (!scan->visit(scan->context, &piece, err))
			return false;
	}
	return true;
}

// The time that there can be data for. A daemon has more than it has stored so far.
static bool reach(const GrafanaCall *call, int64_t now_ns, Span *span, GError **err)
{
	if (!store_span(call->asked->store, span, err))
		return false;
	if (!call->asked->served->files)
		span->end_ns = now_ns;
	return true;
}

bool selection_settle(const GrafanaCall *call, Selection *selection, Span *window, GError **err)
{
	int64_t *start_ms = &selection->start_ms, *end_ms = &selection->end_ms;

	if (*start_ms < 0 || *end_ms < 0 || (*end_ms && *start_ms > *end_ms))
		return fail(err, ERROR_USAGE,
			    "start and end must be Unix times in milliseconds, in that order");
	if (!*end_ms) {
		if (!reach(call, clock_ns(CLOCK_REALTIME), window, err))
			return false;
		*end_ms = MAX(window->end_ns / MILLISECOND + 1, *start_ms);
		*start_ms = *start_ms ?: MAX(*end_ms - DEFAULT_WINDOW_MS, 0);
	}
	*window = (Span){ MIN(*start_ms, LAST_MS) * MILLISECOND,
			  MIN(*end_ms, LAST_MS) * MILLISECOND };
	return true;
}

bool selection_each(GrafanaCall *call, const Selection *selection,
		    bool (*visit)(void *context, const SelectedPart *piece, GError **err),
		    void *context, GError **err)
{
	g_autoptr(Query) query = profile_request_query(call->asked);
	g_auto(Scan) scan = { call, .visit = visit, .context = context };
	Selection settled = *selection;
	Span window, known;

	if (!add_branches(&scan, selection, query, err) ||
	    !(scan.stacks = stack_filter_new(selection->stacks, err)) ||
	    !selection_settle(call, &settled, &window, err) ||
	    !reach(call, query->now_ns, &known, err))
		return false;
	// A dashboard can show any time, so one without data is no mistake.
	window = span_clip(window, known);
	query->since_ns = window.start_ns;
	query->until_ns = window.end_ns;
	return !span_length(window) ||
	       profile_request_each(call->asked, query, scan_piece, &scan, err);
}
