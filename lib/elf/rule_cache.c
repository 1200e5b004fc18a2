#include "elf/rule_cache.h"

#include "base/intern.h"
#include "elf/object_reader.h"
#include "elf/object_worker.h"

#include <string.h>

// About 12 MB in all. When one is reached the cache starts anew.
#define MAX_SITES 250000
#define MAX_SPANS 50000
#define MAX_RULES 8000
#define MAX_LANDINGS 50000
#define RECENT_SITES 4096
// 1 MB more. These start anew by themselves, since a JIT never stops making code.
#define MAX_LEAVES 2048

typedef struct {
	uint64_t binary_id, offset;
} FileOffset;

// Offsets that share an answer. They spare most sites the round trip to the worker.
typedef struct {
	uint64_t binary_id, start, end;
	uint32_t answer;
} RuleSpan;

typedef struct {
	FileOffset site;
	uint32_t answer;
} RecentAnswer;

typedef struct {
	Leaf leaf;
	bool is_known;
} LeafAnswer;

struct RuleCache {
	ObjectReader *reader;
	Intern sites, rules;
	GArray *answers; // for each site: 0 if not asked yet, else 1 + its rule's index
	GTree *spans;
	Intern landing_sites;
	GArray *landings; // for each of those: 0 if not asked yet, else 1 + its Landing
	Intern leaf_codes;
	GArray *leaves; // a LeafAnswer for each of those
	int64_t avoid_until_ns;
	RecentAnswer recent[RECENT_SITES]; // by hash; each frame of each sample asks
};

// Spans that overlap are equal.
static int compare_spans(const void *first, const void *second, void *unused)
{
	const RuleSpan *a = first, *b = second;
	return COMPARE(a->binary_id, b->binary_id) ?: (a->start >= b->end) - (a->end <= b->start);
}

static void start_cache(RuleCache *rules)
{
	intern_init(&rules->sites, sizeof(FileOffset));
	intern_init(&rules->rules, sizeof(Rule));
	rules->answers = array_new(uint32_t);
	intern_init(&rules->landing_sites, sizeof(FileOffset));
	rules->landings = array_new(uint8_t);
	rules->spans = g_tree_new_full(compare_spans, NULL, g_free, NULL);
	memset(rules->recent, 0, sizeof(rules->recent));
}

static void clear_cache(RuleCache *rules)
{
	intern_clear(&rules->sites);
	intern_clear(&rules->rules);
	g_array_unref(rules->answers);
	intern_clear(&rules->landing_sites);
	g_array_unref(rules->landings);
	g_tree_unref(rules->spans);
}

RuleCache *rule_cache_new(Binaries *binaries)
{
	RuleCache *rules = g_new0(RuleCache, 1);

	rules->reader = object_reader_new(binaries, "rules", NULL, NULL);
	start_cache(rules);
	intern_init(&rules->leaf_codes, CODE_BYTES);
	rules->leaves = array_new(LeafAnswer);
	return rules;
}

void rule_cache_free(RuleCache *rules)
{
	object_reader_free(rules->reader);
	clear_cache(rules);
	intern_clear(&rules->leaf_codes);
	g_array_unref(rules->leaves);
	g_free(rules);
}

static uint32_t add_answer(RuleCache *rules, GVariant *bytes)
{
	Rule rule;

	if (g_variant_get_size(bytes) != sizeof(rule))
		return 1;
	memcpy(&rule, g_variant_get_data(bytes), sizeof(rule));
	return 1 + (rule_is_valid(&rule) ? intern_add(&rules->rules, &rule) : 0);
}

static uint32_t ask(RuleCache *rules, Binary *binary, uint64_t offset)
{
	if (!object_reader_may_succeed(rules->reader, binary))
		return 1;
	Call call = { OBJECT_RULE, g_variant_new("(tt)", binary->id, offset), -1, "(ttay)" };
	g_autoptr(GVariant) reply = object_reader_call(rules->reader, binary, call);
	if (!reply)
		return 0;

	g_autoptr(GVariant) bytes = NULL;
	RuleSpan span = { binary->id };
	g_variant_get(reply, "(tt@ay)", &span.start, &span.end, &bytes);
	span.answer = add_answer(rules, bytes);
	if (span.start <= offset && offset < span.end && span.end - span.start > 1) {
		RuleSpan *kept = g_memdup2(&span, sizeof(span));
		g_tree_replace(rules->spans, kept, kept);
	}
	return span.answer;
}

static uint32_t learn(RuleCache *rules, Binary *binary, uint64_t offset)
{
	if (rules->sites.count >= MAX_SITES || rules->rules.count >= MAX_RULES ||
	    g_tree_nnodes(rules->spans) >= MAX_SPANS) {
		clear_cache(rules);
		start_cache(rules);
	}
	const RuleSpan *span = g_tree_lookup(rules->spans,
					     &(RuleSpan){ binary->id, offset, offset + 1 });
	uint32_t answer = span ? span->answer : ask(rules, binary, offset);
	uint32_t site = intern_add(&rules->sites, &(FileOffset){ binary->id, offset });

	return *array_slot(rules->answers, uint32_t, site) = answer;
}

static uint32_t find_answer(RuleCache *rules, Binary *binary, uint64_t offset)
{
	uint32_t site = intern_find(&rules->sites, &(FileOffset){ binary->id, offset });
	uint32_t answer = site ? g_array_index(rules->answers, uint32_t, site) : 0;

	return answer ?: learn(rules, binary, offset);
}

const Rule *rule_cache_find(RuleCache *rules, Binary *binary, uint64_t offset)
{
	RecentAnswer *recent = &rules->recent[hash_mix(binary->id + offset) % RECENT_SITES];

	if (!recent->answer || recent->site.binary_id != binary->id ||
	    recent->site.offset != offset) {
		uint32_t answer = find_answer(rules, binary, offset);
		*recent = (RecentAnswer){ { binary->id, offset }, answer };
	}
	return recent->answer > 1 ? intern_get(&rules->rules, recent->answer - 1) : NULL;
}

Landing rule_cache_landing(RuleCache *rules, Binary *binary, uint64_t offset)
{
	if (rules->landing_sites.count >= MAX_LANDINGS) {
		clear_cache(rules);
		start_cache(rules);
	}
	uint32_t site = intern_add(&rules->landing_sites, &(FileOffset){ binary->id, offset });
	uint8_t *answer = array_slot(rules->landings, uint8_t, site);

	if (!*answer && object_reader_may_succeed(rules->reader, binary)) {
		Call call = { OBJECT_LANDING, g_variant_new("(tt)", binary->id, offset), -1, "y" };
		g_autoptr(GVariant) reply = object_reader_call(rules->reader, binary, call);
		*answer = reply ? 1 + MIN(g_variant_get_byte(reply), LANDING_OTHER) : 0;
	}
	return *answer ? *answer - 1 : LANDING_AFTER_CALL;
}

static bool ask_leaf(RuleCache *rules, const uint8_t code[CODE_BYTES], Leaf *leaf)
{
	Call call = { OBJECT_LEAF, bytes_value(code, CODE_BYTES), -1, "ay" };
	g_autoptr(GVariant) reply = object_reader_call_plain(rules->reader, call,
							     &rules->avoid_until_ns);

	if (!reply || g_variant_get_size(reply) != sizeof(*leaf))
		return false;
	g_variant_store(reply, leaf);
	return leaf->kind <= LEAF_FRAMELESS && rule_is_valid(&leaf->rule);
}

const Leaf *rule_cache_leaf(RuleCache *rules, const uint8_t code[CODE_BYTES])
{
	if (rules->leaf_codes.count >= MAX_LEAVES) {
		intern_clear(&rules->leaf_codes);
		intern_init(&rules->leaf_codes, CODE_BYTES);
		g_array_set_size(rules->leaves, 0);
	}
	uint32_t index = intern_add(&rules->leaf_codes, code);
	LeafAnswer *answer = array_slot(rules->leaves, LeafAnswer, index);

	answer->is_known = answer->is_known || ask_leaf(rules, code, &answer->leaf);
	return answer->is_known ? &answer->leaf : NULL;
}

void rule_cache_tidy(RuleCache *rules)
{
	object_reader_tidy(rules->reader);
}
