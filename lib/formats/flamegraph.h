// A tree of function names with one or two weights each, and the rows that Grafana draws it from.
#pragma once
#include "model/dict.h"

#define FLAME_ROOT 0
// Grafana knows these two by name.
#define FLAME_TOTAL "total"
#define FLAME_OTHER "other"

// A plain graph has only the left side.
typedef enum { FLAME_LEFT, FLAME_RIGHT, FLAME_SIDES } FlameSide;

typedef struct Flame Flame;

Flame *flame_new(void);
void flame_free(Flame *flame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flame, flame_free)

// Without the root.
size_t flame_node_count(const Flame *flame);
// Makes the child if it is not there.
uint32_t flame_child(Flame *flame, uint32_t parent, const char *name);
// FLAME_ROOT if it is not there.
uint32_t flame_find(Flame *flame, uint32_t parent, const char *name);
// Adds to the node's own weight.
void flame_add(Flame *flame, uint32_t node, FlameSide side, uint64_t weight);

// Keeps the max_nodes widest nodes. What one of them loses goes to a child named FLAME_OTHER, so
// that no total changes. Nodes get new numbers.
void flame_prune(Flame *flame, size_t max_nodes);

// A level lists the nodes of one depth from left to right. For each side, a node has the gap since
// the end of the node before it, its total, and its own weight; then comes the index of its name.
// Children start after their parent's own weight, in the order of their names.
typedef struct {
	GPtrArray *names;  // the first is FLAME_TOTAL
	GPtrArray *levels; // each a GArray of int64_t
	uint64_t total[FLAME_SIDES], max_self;
} FlameLevels;

FlameLevels *flame_levels(const Flame *flame, bool both_sides);
void flame_levels_free(FlameLevels *levels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlameLevels, flame_levels_free)

// The left side in Pyroscope's tree format, depth first from a root without a name. A node is the
// length of its name, that name, its own weight and the number of its children. Caller frees.
GByteArray *flame_tree(const Flame *flame);
