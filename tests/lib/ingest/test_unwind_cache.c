// Knowing a stack again without unwinding it.
#include "test.h"

#include "ingest/unwind_cache.h"

#include <dwarf.h>

enum { WORDS = 64, STACK_AT = 0x1000, RULES = 16 };

typedef struct {
	Snapshot snapshot;
	uint64_t words[WORDS];
} Stopped;

typedef struct {
	UnwindEnd end;
	size_t count;
	uint64_t pcs[MAX_USER_FRAMES], sps[MAX_USER_FRAMES];
	UnwindKey key;
} Walked;

static bool is_code(void *rules, uint64_t pc)
{
	return true;
}

static const Rule *rule_at(void *rules, uint64_t pc)
{
	return (const Rule *)rules + (pc + 1) / 8 % RULES;
}

static int any_register(GRand *random)
{
	static const int usual[] = { REG_FP, REG_TASK, REG_SP };
	return usual[g_rand_int_range(random, 0, G_N_ELEMENTS(usual))];
}

// Frames that hang on other registers and on words in memory, as few real ones do.
static Rule any_rule(GRand *random)
{
	Rule rule = rule_frame_pointer;

	rule.flags = g_rand_int_range(random, 0, 5) ? RULE_ANY_STACK : RULE_ROOT;
	rule.cfa[0].reg = any_register(random);
	if (!g_rand_int_range(random, 0, 4))
		rule.cfa[rule.cfa_count++] = (CfaOp){ .atom = DW_OP_deref };
	rule.saved[1] = (Saved){ -8 * g_rand_int_range(random, 0, 4), any_register(random),
				 g_rand_boolean(random) ? REG_CFA : any_register(random),
				 g_rand_boolean(random) };
	return rule;
}

// Each register and word points somewhere into the stack.
static void fill(Stopped *stopped, GRand *random)
{
	stopped->snapshot = (Snapshot){ .memory = { { STACK_AT, sizeof(stopped->words),
						      (const uint8_t *)stopped->words } } };
	for (int reg = 0; reg < REG_COUNT; reg++)
		stopped->snapshot.regs[reg] = STACK_AT + 8 * g_rand_int_range(random, 0, WORDS);
	for (int i = 0; i < WORDS; i++)
		stopped->words[i] = STACK_AT + 8 * g_rand_int_range(random, 0, WORDS);
}

static uint64_t *word_of(Stopped *stopped, const KeyWord *word)
{
	return word->is_register ? &stopped->snapshot.regs[word->where] :
				   &stopped->words[(word->where - STACK_AT) / 8];
}

static void walk(const Stopped *stopped, Rule *rules, Walked *walked)
{
	RuleSource source = { is_code, rule_at, rules, walked->sps, &walked->key };
	walked->end = unwind(&stopped->snapshot, &source, walked->pcs, &walked->count);
}

static void assert_each_clue_counts(Stopped *stopped, const UnwindKey *key)
{
	for (const KeyWord *word = key->at; word < key->at + key->count; word++) {
		*word_of(stopped, word) ^= 8;
		g_assert_false(unwind_key_matches(key->at, key->count, &stopped->snapshot));
		*word_of(stopped, word) ^= 8;
	}
	stopped->snapshot.resume_pc = STACK_AT;
	g_assert_false(unwind_key_matches(key->at, key->count, &stopped->snapshot));
}

TEST(a_stack_that_shares_only_the_clues_of_a_walk_has_the_same_frames)
{
	g_autoptr(GRand) random = seeded_random();
	static Walked first, second;
	Rule rules[RULES];
	Stopped stopped;
	int deep_walks = 0;

	for (int round = 0; round < 5000; round++) {
		each(rule, rules)
			*rule = any_rule(random);
		fill(&stopped, random);
		walk(&stopped, rules, &first);
		if (first.end != UNWIND_COMPLETE || first.key.count > MAX_KEY_WORDS)
			continue;
		fill(&stopped, random);
		for (size_t i = 0; i < first.key.count; i++)
			*word_of(&stopped, &first.key.at[i]) = first.key.at[i].value;
		g_assert_true(unwind_key_matches(first.key.at, first.key.count, &stopped.snapshot));
		walk(&stopped, rules, &second);
		g_assert_cmpint(second.end, ==, UNWIND_COMPLETE);
		g_assert_cmpmem(first.pcs, 8 * first.count, second.pcs, 8 * second.count);
		g_assert_cmpmem(first.sps, 8 * first.count, second.sps, 8 * second.count);
		assert_each_clue_counts(&stopped, &first.key);
		deep_walks += first.count > 3;
	}
	g_assert_cmpint(deep_walks, >, 500);
}

static const UserStack *recalled(const UnwindCache *cache, const AddressSpace *space,
				 const Stopped *stopped)
{
	g_autoptr(UnwoundStack) trace = unwound_new(&(__u64){ 0 }, 0);
	return unwind_cache_find(cache, space, &stopped->snapshot, trace) ? trace->user : NULL;
}

TEST(a_stack_is_recalled_only_for_its_caller_and_while_its_mappings_last)
{
	g_autoptr(GRand) random = seeded_random();
	UserStack callers[] = { { .users = 1 }, { .users = 1 } };
	FramePositions positions = { .users = 1 };
	UnwindCache *cache = unwind_cache_new();
	AddressSpace *space = NULL;
	Stopped stopped;

	fill(&stopped, random);
	address_space_map(&space, (Mapping){ 0, 100 });
	for (size_t i = 0; i < G_N_ELEMENTS(callers); i++)
		unwind_cache_add(cache, space, &stopped.snapshot,
				 &(UnwindKey){ 1, { { STACK_AT, i } } },
				 &(UnwoundStack){ &callers[i], .positions = &positions });
	for (size_t i = 0; i < 3; i++) {
		stopped.words[0] = i;
		g_assert_true(recalled(cache, space, &stopped) == (i < 2 ? &callers[i] : NULL));
	}

	AddressSpace *forked = address_space_ref(space);
	stopped.words[0] = 0;
	address_space_map(&space, (Mapping){ 0, 100 });
	g_assert_null(recalled(cache, space, &stopped));
	g_assert_true(recalled(cache, forked, &stopped) == &callers[0]);
	stopped.snapshot.memory[0].size = 0;
	g_assert_null(recalled(cache, forked, &stopped));

	unwind_cache_free(cache);
	g_assert_cmpuint(callers[0].users, ==, 1);
	address_space_unref(space);
	address_space_unref(forked);
}
