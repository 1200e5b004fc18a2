#include "ingest/budget.h"

#include "base/clock.h"
#include "base/intern.h"

#define IDLE_SHARE 0.25
#define BYTES_PER_CAPTURE (32 * 1024)
#define MAX_THRESHOLD_NS (16 * SECOND)
// The kernel's hard stop hides demand, so a few large steps beat one guess.
#define MAX_STEP 8
// A threshold comes down only when twice the rate would still fit with room to spare.
#define RELAX_BELOW 0.4
#define MAX_REMEMBERED 4096

typedef struct {
	double captures[2];
	struct thresholds thresholds;
} Usage;

struct Budget {
	uint64_t base_ns;
	double per_second;
	GHashTable *processes; // ID(pid) to Usage
	GHashTable *raised;    // ID(pid) of those that have had a higher ordinary threshold
};

Budget *budget_new(uint64_t base_ns, double captures_per_second)
{
	return g_memdup2(&(Budget){ base_ns, captures_per_second, idmap_new(g_free),
				    idmap_new(NULL) },
			 sizeof(Budget));
}

void budget_free(Budget *budget)
{
	g_hash_table_unref(budget->processes);
	g_hash_table_unref(budget->raised);
	g_free(budget);
}

void budget_count(Budget *budget, uint32_t pid, bool idle_site, uint64_t stack_bytes)
{
	Usage *usage = g_hash_table_lookup(budget->processes, ID(pid));

	if (!usage) {
		usage = g_new0(Usage, 1);
		usage->thresholds = (struct thresholds){ { budget->base_ns, budget->base_ns } };
		g_hash_table_insert(budget->processes, ID(pid), usage);
	}
	usage->captures[idle_site] += MAX(1, (double)stack_bytes / BYTES_PER_CAPTURE);
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

// The most that any one process may take: small users get all they ask for, and the others
// share the rest equally.
static double fair_share(const Budget *budget, int class, double allowed)
{
	g_autoptr(GArray) demands = array_new(double);
	GHashTableIter iter;
	Usage *usage;

	g_hash_table_iter_init(&iter, budget->processes);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&usage))
		g_array_append_val(demands, usage->captures[class]);
	g_array_sort(demands, ascending);
	for (guint i = 0; i + 1 < demands->len; i++) {
		double share = allowed / (demands->len - i),
		       demand = g_array_index(demands, double, i);
		if (demand > share)
			return share;
		allowed -= demand;
	}
	return allowed;
}

static uint64_t next_threshold(const Budget *budget, uint64_t threshold, double captures,
			       double share)
{
	if (captures < RELAX_BELOW * share)
		return MAX(threshold / 2, budget->base_ns);
	for (int step = 1;
	     step < MAX_STEP && captures > share * step && 2 * threshold <= MAX_THRESHOLD_NS;
	     step *= 2)
		threshold *= 2;
	return threshold;
}

static bool remember_raised(Budget *budget, void *pid)
{
	if (g_hash_table_size(budget->raised) == MAX_REMEMBERED)
		g_hash_table_remove_all(budget->raised);
	return g_hash_table_add(budget->raised, pid);
}

bool budget_adjust(Budget *budget, int64_t elapsed_ns, SetThresholds *set, void *context)
{
	double allowed = budget->per_second * (double)elapsed_ns / SECOND;
	double shares[2] = { fair_share(budget, 0, allowed),
			     fair_share(budget, 1, allowed * IDLE_SHARE) };
	GHashTableIter iter;
	void *pid;
	Usage *usage;
	bool has_newcomer = false;

	g_hash_table_iter_init(&iter, budget->processes);
	while (g_hash_table_iter_next(&iter, &pid, (void **)&usage)) {
		struct thresholds before = usage->thresholds, *now = &usage->thresholds;
		for (int class = 0; class < 2; class ++) {
			now->ns[class] = next_threshold(budget, before.ns[class],
							usage->captures[class], shares[class]);
			usage->captures[class] = 0;
		}
		has_newcomer |= now->ns[0] > before.ns[0] && remember_raised(budget, pid);
		bool at_base = now->ns[0] == budget->base_ns && now->ns[1] == budget->base_ns;
		if (now->ns[0] != before.ns[0] || now->ns[1] != before.ns[1])
			set(context, GPOINTER_TO_UINT(pid), at_base ? NULL : now);
		if (at_base)
			g_hash_table_iter_remove(&iter);
	}
	return has_newcomer;
}
