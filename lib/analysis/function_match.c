#include "analysis/function_match.h"

#include "analysis/thresholds.h"
#include "classify/namesakes.h"

#include <math.h>

#define MAX_PATH_PARTS 16
#define BOTH_SIDES (1U << BEFORE | 1U << AFTER)

// On one side, a function that its name alone does not match.
typedef struct {
	int side;
	const Frame *definition; // NULL if its source is unknown
	char **path;
	bool is_closure;
	double cost, variance;	     // with its callees
	uint32_t file, place, match; // among the names; a place is a file and a line
} Namesake;

typedef struct {
	Tree *const *trees;
	Dict *names;
	uint32_t **matches;
	GHashTable *groups;	   // ID(name) to a GPtrArray of Namesake
	GHashTable *by_key[SIDES]; // ID(function_key()) to Namesake, which these own
} Matcher;

static void namesake_free(void *namesake)
{
	g_strfreev(((Namesake *)namesake)->path);
	g_free(namesake);
}

// Caller frees.
static char *path_end(const Namesake *namesake, guint parts)
{
	guint length = g_strv_length(namesake->path);

	return g_strjoinv("/", namesake->path + length - MIN(parts, length));
}

static guint count_ends(const GPtrArray *group, int side, guint parts)
{
	g_autoptr(GHashTable) ends = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < group->len; i++)
		if (((const Namesake *)group->pdata[i])->side == side)
			g_hash_table_add(ends, path_end(group->pdata[i], parts));
	return g_hash_table_size(ends);
}

// Two checkouts or releases differ at the start of their paths.
static guint parts_to_tell_apart(const GPtrArray *group)
{
	guint parts = 1;

	for (int side = 0; side < SIDES; side++)
		for (guint all = count_ends(group, side, MAX_PATH_PARTS);
		     count_ends(group, side, parts) < all;)
			parts++;
	return parts;
}

static void add_places(const GPtrArray *group, Dict *names, uint32_t name)
{
	guint parts = parts_to_tell_apart(group);

	for (guint i = 0; i < group->len; i++) {
		Namesake *namesake = group->pdata[i];
		g_autofree char *end = path_end(namesake, parts);
		g_autofree char *file = g_strconcat(dict_string(names, name), "\x1f", end, NULL);
		g_autofree char *place = g_strdup_printf("%s\x1f%u", file,
							 namesake->definition->start_line);
		namesake->file = dict_add_string(names, file);
		namesake->place = dict_add_string(names, place);
	}
}

static void add_side(GHashTable *sides, uint32_t key, int side)
{
	g_hash_table_insert(sides, ID(key), ID(idmap_get(sides, key) | 1U << side));
}

// Whether a comparison would report it, if the other side lacked it.
static bool is_notable(const Matcher *matcher, const Namesake *namesake)
{
	double total = (double)tree_node(matcher->trees[namesake->side], 0)->cost;

	return namesake->cost > NOISE_DEVIATIONS * sqrt(namesake->variance) &&
	       namesake->cost > MIN_CHANGE_OF_TOTAL * total;
}

// From a file to a bit for each side that has a notable function at a line where the other has
// none. Caller frees.
static GHashTable *find_lone_sides(const Matcher *matcher, const GPtrArray *group)
{
	g_autoptr(GHashTable) places = idmap_new(NULL);
	GHashTable *files = idmap_new(NULL);

	for (guint i = 0; i < group->len; i++) {
		const Namesake *one = group->pdata[i];
		add_side(places, one->place, one->side);
	}
	for (guint i = 0; i < group->len; i++) {
		const Namesake *one = group->pdata[i];
		if (idmap_get(places, one->place) != BOTH_SIDES && is_notable(matcher, one))
			add_side(files, one->file, one->side);
	}
	return files;
}

// An edit keeps the order of closures, and both sides have sampled the notable ones. Unless their
// numbers differ, that order matches them.
static uint32_t match_in_order(Dict *names, const GPtrArray *moved, const Namesake *closure)
{
	guint counts[SIDES] = {}, earlier = 0;

	for (guint i = 0; i < moved->len; i++) {
		const Namesake *other = moved->pdata[i];
		if (other->file != closure->file)
			continue;
		counts[other->side]++;
		earlier += other->side == closure->side &&
			   other->definition->start_line < closure->definition->start_line;
	}
	if (counts[BEFORE] != counts[AFTER])
		return closure->file;
	g_autofree char *text = g_strdup_printf("%s\x1f#%u", dict_string(names, closure->file),
						earlier);
	return dict_add_string(names, text);
}

static void match_group(void *name, void *item, void *context)
{
	const Matcher *matcher = context;
	const GPtrArray *group = item;

	// As when only one side has debug data.
	for (guint i = 0; i < group->len; i++)
		if (!((const Namesake *)group->pdata[i])->definition)
			return;
	add_places(group, matcher->names, GPOINTER_TO_UINT(name));
	g_autoptr(GHashTable) lone_sides = find_lone_sides(matcher, group);
	g_autoptr(GPtrArray) moved = g_ptr_array_new();
	for (guint i = 0; i < group->len; i++) {
		Namesake *one = group->pdata[i];
		// Where a notable closure has gone and another has come, an edit has moved them.
		bool has_moved = idmap_get(lone_sides, one->file) == BOTH_SIDES;
		one->match = one->is_closure && !has_moved ? one->place : one->file;
		if (one->is_closure && has_moved && is_notable(matcher, one))
			g_ptr_array_add(moved, one);
	}
	for (guint i = 0; i < moved->len; i++)
		((Namesake *)moved->pdata[i])->match = match_in_order(matcher->names, moved,
								      moved->pdata[i]);
}

static void match_names(Matcher *matcher, int side)
{
	const Dict *dict = matcher->trees[side]->profile->dict;
	g_autoptr(DictMap) map = dictmap_new(dict, matcher->names, 0);
	uint32_t *matches = matcher->matches[side] = g_new0(uint32_t, dict->frames.count);

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		g_autofree char *lineless = frame_name_without_line(dict, i);
		matches[i] = lineless ? dict_add_string(matcher->names, lineless) :
					dictmap_string(map, dict_frame(dict, i)->function);
		if ((lineless || frame_has_namesake(dict, i)) &&
		    !g_hash_table_contains(matcher->groups, ID(matches[i])))
			g_hash_table_insert(matcher->groups, ID(matches[i]), g_ptr_array_new());
	}
}

static Namesake *namesake_of(const Matcher *matcher, int side, uint32_t frame)
{
	return g_hash_table_lookup(matcher->by_key[side],
				   ID(function_key(matcher->trees[side]->profile->dict, frame)));
}

static void add_namesake(Matcher *matcher, int side, uint32_t frame, GPtrArray *group)
{
	const Dict *dict = matcher->trees[side]->profile->dict;
	Namesake *namesake = namesake_of(matcher, side, frame);

	if (!namesake) {
		namesake = g_memdup2(&(Namesake){ side }, sizeof(Namesake));
		g_hash_table_insert(matcher->by_key[side], ID(function_key(dict, frame)), namesake);
		g_ptr_array_add(group, namesake);
	}
	if (namesake->definition || !frame_definition(dict, frame))
		return;
	namesake->definition = dict_frame(dict, frame_definition(dict, frame));
	namesake->is_closure = frame_is_closure(dict, frame);
	namesake->path = path_without_versions(dict_string(dict, namesake->definition->file));
}

static void list_namesakes(Matcher *matcher, int side)
{
	const Tree *tree = matcher->trees[side];

	for (uint32_t i = 1; i < tree->profile->dict->frames.count; i++) {
		GPtrArray *group = g_hash_table_lookup(matcher->groups,
						       ID(matcher->matches[side][i]));
		if (group)
			add_namesake(matcher, side, i, group);
	}
}

static void add_costs(Matcher *matcher, int side)
{
	const Tree *tree = matcher->trees[side];
	g_autofree double *variances = g_new0(double, tree->nodes->len);

	for (guint i = tree->nodes->len; i-- > 1;) {
		const Node *node = tree_node(tree, i);
		Namesake *namesake = namesake_of(matcher, side, node->frame);
		variances[i] += node->own_variance + node->own_run_variance;
		variances[node->parent] += variances[i];
		if (!namesake)
			continue;
		namesake->cost += (double)node->cost;
		namesake->variance += variances[i];
	}
}

static void take_matches(Matcher *matcher, int side)
{
	for (uint32_t i = 1; i < matcher->trees[side]->profile->dict->frames.count; i++) {
		const Namesake *namesake = namesake_of(matcher, side, i);
		if (namesake && namesake->match)
			matcher->matches[side][i] = namesake->match;
	}
}

void match_functions(Tree *const trees[SIDES], Dict *names, uint32_t *matches[SIDES])
{
	g_autoptr(GHashTable) groups = idmap_new((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) before = idmap_new(namesake_free);
	g_autoptr(GHashTable) after = idmap_new(namesake_free);
	Matcher matcher = { trees, names, matches, groups, { before, after } };

	for (int side = 0; side < SIDES; side++)
		match_names(&matcher, side);
	if (!g_hash_table_size(groups))
		return;
	for (int side = 0; side < SIDES; side++) {
		list_namesakes(&matcher, side);
		add_costs(&matcher, side);
	}
	g_hash_table_foreach(groups, match_group, &matcher);
	for (int side = 0; side < SIDES; side++)
		take_matches(&matcher, side);
}
