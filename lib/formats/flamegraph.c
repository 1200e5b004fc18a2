#include "formats/flamegraph.h"

#include "base/protobuf.h"

#include <string.h>

// A parent's index is below its children's.
typedef struct {
	uint32_t parent, name;
} Node;

typedef struct {
	uint64_t side[FLAME_SIDES];
} Weight;

struct Flame {
	Dict *names;
	Intern nodes;
	GArray *own; // Weight, for each node
};

Flame *flame_new(void)
{
	Flame *flame = g_new(Flame, 1);

	flame->names = dict_new();
	intern_init(&flame->nodes, sizeof(Node));
	flame->own = g_array_set_size(array_new(Weight), 1);
	return flame;
}

void flame_free(Flame *flame)
{
	dict_unref(flame->names);
	intern_clear(&flame->nodes);
	g_array_unref(flame->own);
	g_free(flame);
}

static const Node *node_at(const Flame *flame, uint32_t node)
{
	return intern_get(&flame->nodes, node);
}

static const char *name_of(const Flame *flame, uint32_t node)
{
	return node ? dict_string(flame->names, node_at(flame, node)->name) : FLAME_TOTAL;
}

size_t flame_node_count(const Flame *flame)
{
	return flame->nodes.count - 1;
}

// A child without a name would be taken for the root.
static Node make_node(Flame *flame, uint32_t parent, const char *name)
{
	return (Node){ parent, dict_add_string(flame->names, *name ? name : "[unnamed]") };
}

uint32_t flame_child(Flame *flame, uint32_t parent, const char *name)
{
	Node node = make_node(flame, parent, name);
	uint32_t index = intern_add(&flame->nodes, &node);

	array_grow_to(flame->own, index);
	return index;
}

uint32_t flame_find(Flame *flame, uint32_t parent, const char *name)
{
	Node node = make_node(flame, parent, name);
	return intern_find(&flame->nodes, &node);
}

void flame_add(Flame *flame, uint32_t node, FlameSide side, uint64_t weight)
{
	g_array_index(flame->own, Weight, node).side[side] += weight;
}

static void add_weight(Weight *to, Weight more)
{
	for (int side = 0; side < FLAME_SIDES; side++)
		to->side[side] += more.side[side];
}

static Weight *sum_totals(const Flame *flame)
{
	Weight *totals = g_memdup2(flame->own->data, flame->own->len * sizeof(Weight));

	for (uint32_t node = flame->nodes.count - 1; node > 0; node--)
		add_weight(&totals[node_at(flame, node)->parent], totals[node]);
	return totals;
}

// Every node but the root.
static GArray *sorted_nodes(const Flame *flame, GCompareDataFunc compare, const void *context)
{
	GArray *order = array_new(uint32_t);

	for (uint32_t node = 1; node < flame->nodes.count; node++)
		g_array_append_val(order, node);
	g_array_sort_with_data(order, compare, (void *)context);
	return order;
}

// As a share of its side, so that a long window does not crowd out a short one.
static double width(const Weight *totals, uint32_t node)
{
	double widest = 0;

	for (int side = 0; side < FLAME_SIDES; side++)
		if (totals[node].side[side])
			widest = MAX(widest, (double)totals[node].side[side] /
						     (double)totals[FLAME_ROOT].side[side]);
	return widest;
}

// A parent is at least as wide as its child, and wins a tie.
static int widest_first(const void *a, const void *b, void *totals)
{
	uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;

	return COMPARE(width(totals, other), width(totals, one)) ?: COMPARE(one, other);
}

void flame_prune(Flame *flame, size_t max_nodes)
{
	if (flame_node_count(flame) <= max_nodes)
		return;
	g_autofree Weight *totals = sum_totals(flame);
	g_autoptr(GArray) order = sorted_nodes(flame, widest_first, totals);
	g_autofree uint32_t *copies = g_new0(uint32_t, flame->nodes.count); // 0 unless kept
	g_autoptr(Flame) kept = flame_new();

	g_array_index(kept->own, Weight, FLAME_ROOT) = g_array_index(flame->own, Weight,
								     FLAME_ROOT);
	for (guint rank = 0; rank < order->len; rank++) {
		uint32_t node = g_array_index(order, uint32_t, rank);
		uint32_t parent = node_at(flame, node)->parent;
		if (parent && !copies[parent])
			continue;
		bool stays = rank < max_nodes;
		uint32_t copy = flame_child(kept, copies[parent],
					    stays ? name_of(flame, node) : FLAME_OTHER);
		add_weight(&g_array_index(kept->own, Weight, copy),
			   stays ? g_array_index(flame->own, Weight, node) : totals[node]);
		copies[node] = stays ? copy : 0;
	}
	Flame whole = *flame;
	*flame = *kept;
	*kept = whole;
}

typedef struct {
	uint32_t node;
	Weight start;
} Placed;

typedef struct {
	const Flame *flame;
	int sides;
	const Weight *totals;
	const GArray *order;	// siblings together
	uint32_t *first_child;	// its place in order, for each node that has one
	uint32_t *name_indexes; // for each of the flame's names: 0 until it is listed
	FlameLevels *out;
} Layout;

static int by_parent_and_name(const void *a, const void *b, void *flame)
{
	uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;

	return COMPARE(node_at(flame, one)->parent, node_at(flame, other)->parent) ?:
		       strcmp(name_of(flame, one), name_of(flame, other));
}

static int64_t name_index(Layout *layout, uint32_t node)
{
	uint32_t *index = &layout->name_indexes[node_at(layout->flame, node)->name];

	if (!*index) {
		g_ptr_array_add(layout->out->names, g_strdup(name_of(layout->flame, node)));
		*index = layout->out->names->len;
	}
	return *index - 1;
}

static void write_level(Layout *layout, const GArray *row)
{
	GArray *values = array_new(int64_t);
	Weight end = {};

	array_each(const Placed, placed, row) {
		const Weight *own = &g_array_index(layout->flame->own, Weight, placed->node);
		for (int side = 0; side < layout->sides; side++) {
			uint64_t total = layout->totals[placed->node].side[side];
			uint64_t numbers[] = { placed->start.side[side] - end.side[side], total,
					       own->side[side] };
			g_array_append_vals(values, numbers, G_N_ELEMENTS(numbers));
			end.side[side] = placed->start.side[side] + total;
			layout->out->max_self = MAX(layout->out->max_self, own->side[side]);
		}
		g_array_append_vals(values, &(int64_t){ name_index(layout, placed->node) }, 1);
	}
	g_ptr_array_add(layout->out->levels, values);
}

// Grafana finds a node's parent by its position, which a node without width does not have.
static void place_children(const Layout *layout, const Placed *parent, GArray *row)
{
	Weight start = parent->start;

	add_weight(&start, g_array_index(layout->flame->own, Weight, parent->node));
	for (guint i = layout->first_child[parent->node]; i < layout->order->len; i++) {
		uint32_t child = g_array_index(layout->order, uint32_t, i);
		if (node_at(layout->flame, child)->parent != parent->node)
			break;
		if (width(layout->totals, child) > 0)
			g_array_append_vals(row, &(Placed){ child, start }, 1);
		add_weight(&start, layout->totals[child]);
	}
}

static void write_levels(Layout *layout)
{
	g_autoptr(GArray) row = g_array_set_size(array_new(Placed), 1);

	while (row->len) {
		g_autoptr(GArray) parents = g_steal_pointer(&row);
		write_level(layout, parents);
		row = array_new(Placed);
		array_each(const Placed, parent, parents)
			place_children(layout, parent, row);
	}
}

// For each node, the place in order of its first child, if it has one.
static uint32_t *find_first_children(const Flame *flame, const GArray *order)
{
	uint32_t *first_child = g_new0(uint32_t, flame->nodes.count);

	for (guint i = order->len; i-- > 0;)
		first_child[node_at(flame, g_array_index(order, uint32_t, i))->parent] = i;
	return first_child;
}

FlameLevels *flame_levels(const Flame *flame, bool both_sides)
{
	g_autofree Weight *totals = sum_totals(flame);
	g_autoptr(GArray) order = sorted_nodes(flame, by_parent_and_name, flame);
	g_autofree uint32_t *first_child = find_first_children(flame, order);
	g_autofree uint32_t *name_indexes = g_new0(uint32_t, flame->names->strings->len);
	FlameLevels *out = g_new0(FlameLevels, 1);

	out->names = g_ptr_array_new_with_free_func(g_free);
	out->levels = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	memcpy(out->total, totals[FLAME_ROOT].side, sizeof(out->total));
	write_levels(&(Layout){ flame, both_sides ? FLAME_SIDES : 1, totals, order, first_child,
				name_indexes, out });
	return out;
}

void flame_levels_free(FlameLevels *levels)
{
	g_ptr_array_unref(levels->names);
	g_ptr_array_unref(levels->levels);
	g_free(levels);
}

GByteArray *flame_tree(const Flame *flame)
{
	g_autoptr(GArray) order = sorted_nodes(flame, by_parent_and_name, flame);
	g_autofree uint32_t *first_child = find_first_children(flame, order);
	g_autoptr(GArray) pending = g_array_set_size(array_new(uint32_t), 1);
	const uint32_t *nodes = (const uint32_t *)order->data;
	GByteArray *out = g_byte_array_new();

	while (order->len && pending->len) {
		guint others = pending->len - 1;
		uint32_t node = g_array_index(pending, uint32_t, others);
		const char *name = node ? name_of(flame, node) : "";
		g_array_set_size(pending, others);
		for (guint i = first_child[node];
		     i < order->len && node_at(flame, nodes[i])->parent == node; i++)
			g_array_append_val(pending, nodes[i]);
		append_varint(out, strlen(name));
		g_byte_array_append(out, (const uint8_t *)name, strlen(name));
		append_varint(out, g_array_index(flame->own, Weight, node).side[FLAME_LEFT]);
		append_varint(out, pending->len - others);
	}
	return out;
}
