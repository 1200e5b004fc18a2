#include "analysis/find.h"

#include "base/text.h"
#include "classify/frame_names.h"
#include "classify/namesakes.h"

#include <string.h>

enum { UNJUDGED, NO_MATCH, WORD_MATCHES, NAME_MATCHES };

static uint8_t judge(const char *name, const char *wanted)
{
	g_autofree char *word = source_name(name);

	return !strcmp(name, wanted)	? NAME_MATCHES :
	       !g_strcmp0(word, wanted) ? WORD_MATCHES :
					  NO_MATCH;
}

static bool is_path(const char *path, const char *wanted)
{
	return !strcmp(wanted, path) || !strcmp(wanted, text_basename(path));
}

static bool is_in_module(const Dict *dict, uint32_t frame, const char *module)
{
	g_autofree char *home = frame_home(dict, frame);
	uint32_t path = dict_module(dict, dict_frame(dict, frame)->module)->path;

	return is_path(home, module) || is_path(dict_string(dict, path), module);
}

static uint32_t find_function(const Tree *tree, const char *function, const char *module)
{
	const Dict *dict = tree->profile->dict;
	g_autofree uint8_t *matches = g_new0(uint8_t, dict->strings->len);
	uint32_t best = 0;
	uint8_t best_match = NO_MATCH;

	for (guint i = 1; i < tree->nodes->len; i++) {
		const Node *node = tree_node(tree, i);
		const Frame *frame = tree_frame(tree, i);
		if (node->depth < 2 || !node->cost)
			continue;
		uint8_t *match = &matches[frame->function];
		*match = *match ?: judge(dict_string(dict, frame->function), function);
		if (*match == NO_MATCH || (module && !is_in_module(dict, node->frame, module)))
			continue;
		if (*match > best_match ||
		    (best && *match == best_match && node->cost > tree_node(tree, best)->cost)) {
			best = i;
			best_match = *match;
		}
	}
	return best;
}

// FNV-1a, over the UTF-16 units that JavaScript sees.
static uint32_t hash_unit(uint32_t hash, uint16_t unit)
{
	return (hash ^ unit) * 0x01000193;
}

static uint32_t hash_text(uint32_t hash, const char *text)
{
	g_autofree gunichar2 *units = g_utf8_to_utf16(text, -1, NULL, NULL, NULL);

	for (const gunichar2 *unit = units; unit && *unit; unit++)
		hash = hash_unit(hash, *unit);
	return hash;
}

static uint32_t step_of(const Tree *tree, uint32_t index)
{
	const uint32_t seed = 0x811c9dc5, steps = 36 * 36 * 36 * 36;
	const Dict *dict = tree->profile->dict;
	const Node *node = tree_node(tree, index);
	const Frame *frame = tree_frame(tree, index);
	bool is_process = node->depth == 1;
	g_autofree char *home = frame_home(dict, node->frame);
	uint32_t hash = is_process ? hash_unit(seed, 0) : hash_text(seed, home);

	return hash_text(hash_unit(hash, 0),
			 dict_string(dict, is_process ? node->process : frame->function)) %
	       steps;
}

// Two builds of one program give siblings with the same step; the costlier stands for both.
static uint32_t find_child(const Tree *tree, uint32_t parent, uint64_t step)
{
	uint32_t best = 0;

	for (uint32_t at = tree_node(tree, parent)->first_child; at;
	     at = tree_node(tree, at)->next_sibling)
		if (tree_node(tree, at)->cost > (best ? tree_node(tree, best)->cost : 0) &&
		    step_of(tree, at) == step)
			best = at;
	return best;
}

// key has PATH_STEP_DIGITS for the process and for each function, as calltree.js writes them.
static uint32_t find_path(const Tree *tree, const char *key)
{
	uint32_t at = 0;

	for (; *key; key += PATH_STEP_DIGITS) {
		g_autofree char *digits = g_strndup(key, PATH_STEP_DIGITS);
		at = find_child(tree, at, g_ascii_strtoull(digits, NULL, 36));
		if (!at)
			break;
	}
	return at;
}

uint32_t find_named(const Tree *tree, const Query *query)
{
	uint32_t node = query->path	? find_path(tree, query->path) :
			query->function ? find_function(tree, query->function, query->module) :
					  0;

	return tree_node(tree, node)->depth > 1 ? node : 0;
}
