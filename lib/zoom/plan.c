#include "zoom/plan.h"

#include "base/intern.h"
#include "base/worker.h"

#include <string.h>

Plan *plan_new(void)
{
	Plan plan = { .sites = array_new(struct site), .calls = array_new(PlannedCall) };
	return g_memdup2(&plan, sizeof(plan));
}

void plan_free(Plan *plan)
{
	g_array_unref(plan->sites);
	g_array_unref(plan->calls);
	g_free(plan);
}

static GVariant *array_value(GArray *array)
{
	return bytes_value(array->data, (size_t)array->len * g_array_get_element_size(array));
}

GVariant *plan_to_value(const Plan *plan)
{
	return g_variant_new("(@ay@ay@ay)", bytes_value(&plan->summary, sizeof(plan->summary)),
			     array_value(plan->sites), array_value(plan->calls));
}

static bool read_array(GVariant *value, size_t index, GArray *array, size_t most)
{
	g_autoptr(GVariant) bytes = g_variant_get_child_value(value, index);
	size_t size = g_variant_get_size(bytes), each = g_array_get_element_size(array);

	if (size % each || size / each > most)
		return false;
	g_array_append_vals(array, g_variant_get_data(bytes), size / each);
	return true;
}

static bool is_valid_site(const Plan *plan, const struct site *site)
{
	uint32_t tallies = TALLY_FIRST_CALL + plan->calls->len;
	bool is_inside = false;

	for (const struct part *part = plan->summary.parts;
	     part < plan->summary.parts + ZOOM_MAX_PARTS; part++)
		is_inside |= site->offset - part->offset < part->size;
	return is_inside && site->calls < tallies && site->calls != TALLY_REST &&
	       site->follows < tallies && site->follows != TALLY_REST;
}

static bool is_valid(const Plan *plan)
{
	size_t edges = 0;

	array_each(const struct site, site, plan->sites) {
		if (!is_valid_site(plan, site))
			return false;
		edges += site_is_edge(site);
	}
	array_each(const PlannedCall, call, plan->calls)
		if (call->site >= plan->sites->len ||
		    (call->after != NO_SITE && call->after >= plan->sites->len))
			return false;
	return edges && edges <= MAX_EDGES;
}

Plan *plan_from_value(GVariant *value)
{
	g_autoptr(GArray) summary = array_new(PlanSummary);
	g_autoptr(Plan) plan = plan_new();

	if (!read_array(value, 0, summary, 1) || !summary->len ||
	    !read_array(value, 1, plan->sites, MAX_EDGES + 2 * MAX_CALL_SITES) ||
	    !read_array(value, 2, plan->calls, MAX_EDGES + MAX_CALL_SITES))
		return NULL;
	plan->summary = g_array_index(summary, PlanSummary, 0);
	return is_valid(plan) ? g_steal_pointer(&plan) : NULL;
}
