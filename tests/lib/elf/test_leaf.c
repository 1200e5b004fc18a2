// Where a JIT's code keeps its return address, at each instruction of its ways in and out.
#include "test.h"

#include "elf/rule_cache.h"

#if !MACHINE_IS_ARM64
#define CODE(text)                                        \
	{                                                 \
		(const uint8_t *)(text), sizeof(text) - 1 \
	}
#define CALL "\xe8\0\0\0\0"
#define PUSH_BP "\x55"
#define POP_BP "\x5d"
#define COPY_SP "\x48\x89\xe5"

static char *describe_leaf(Leaf leaf)
{
	static const char *const kinds[] = { "unknown", "tail", "framed", "frameless" };
	const Saved *pc = &leaf.rule.saved[0];

	g_assert_true(rule_is_valid(&leaf.rule));
	if (!pc->in_memory)
		return g_strdup_printf("%s r%d", kinds[leaf.kind], pc->base);
	return g_strdup_printf("%s %s+%d", kinds[leaf.kind],
			       leaf.rule.cfa[0].reg == REG_FP ? "fp" : "sp",
			       leaf.rule.cfa[0].number + pc->offset);
}

TEST(the_next_instructions_tell_whether_there_is_a_frame)
{
	static const struct {
		Bytes code;
		const char *expected;
	} cases[] = {
		// test; jnz far away; and the usual way in
		{ CODE("\xf6\x43\x17\x20\x0f\x85\0\0\0\x10" PUSH_BP COPY_SP CALL),
		  "frameless sp+0" },
		{ CODE(COPY_SP CALL), "frameless sp+8" },
		{ CODE("\x56\x57" CALL), "framed fp+8" },
		{ CODE("\x48\x8b\xe5" POP_BP "\xc3"), "framed fp+8" },
		{ CODE("\x48\x83\xc4\x30" POP_BP "\xc3"), "framed fp+8" },
		// cmp; jg; ret $16
		{ CODE("\x48\x83\xf9\x02\x7f\x03\xc2\x10\x00"), "frameless sp+0" },
		// Dropping arguments: pop %r10; lea (%rsp,%rcx,8),%rsp; push %r10; ret
		{ CODE("\x41\x5a\x48\x8d\x24\xcc\x41\x52\xc3"), "frameless sp+0" },
		{ CODE("\x48\x8d\x24\xcc\x41\x52\xc3"), "frameless r10" },
		// sub $24,%rsp; mov %rbp,16(%rsp); mov %rsp,%rbp; add $16,%rbp
		{ CODE("\x48\x83\xec\x18\x48\x89\x6c\x24\x10" COPY_SP "\x48\x83\xc5\x10"),
		  "frameless sp+0" },
		{ CODE(COPY_SP "\x48\x83\xc5\x10"), "frameless sp+24" },
		{ CODE("\x48\x83\xc5\x10" CALL), "framed fp+24" },
		// A stub that has saved a register: pop %rbx; jmp *%rcx
		{ CODE("\x5b\xff\xe1"), "tail sp+8" },
		// A switch, of which another branch shows the frame.
		{ CODE("\x77\x02\xff\xe1" CALL), "framed fp+8" },
		// A loop: dec %rdi; jmp back
		{ CODE("\x48\xff\xcf\xeb\xf0"), "unknown sp+0" },
		{ CODE(""), "unknown sp+0" },
	};

	each(one, cases) {
		g_autofree char *found = describe_leaf(leaf_read(one->code));
		g_assert_cmpstr(found, ==, one->expected);
	}
}
#endif

TEST(any_bytes_give_a_rule_that_can_be_followed)
{
	g_autoptr(GRand) random = seeded_random();
	uint8_t code[CODE_BYTES];

	for (int round = 0; round < 20000; round++) {
		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = g_rand_int(random);
		Leaf leaf = leaf_read((Bytes){ code, round % (sizeof(code) + 1) });
		g_assert_true(rule_is_valid(&leaf.rule));
	}
}

// More codes than the cache keeps, each asked for again later.
TEST(the_worker_gives_each_code_its_own_answer)
{
	enum { CODES = 3000 };
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(RuleCache) rules = rule_cache_new(binaries);
	g_autofree uint8_t *codes = g_malloc0((size_t)CODES * CODE_BYTES);

	for (size_t i = CODE_BYTES; i < (size_t)CODES * CODE_BYTES; i++)
		codes[i] = g_rand_int(random);
	for (size_t round = 0; round < 2 * CODES; round++) {
		size_t back = round % 2 ? g_rand_int_range(random, 0, (int)round / 2 + 1) : 0;
		const uint8_t *code = codes + (round / 2 - back) * CODE_BYTES;
		Leaf expected = leaf_read((Bytes){ code, CODE_BYTES });
		const Leaf *found = rule_cache_leaf(rules, code);
		g_assert_nonnull(found);
		g_assert_cmpint(found->kind, ==, expected.kind);
		g_assert_cmpmem(&found->rule, sizeof(Rule), &expected.rule, sizeof(Rule));
	}
}
