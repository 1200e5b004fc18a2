// Prediction and grouping must lose nothing, however wrong they are about the rows.
#include "test.h"

#include "store/chunk/chunk.h"

// Mostly one of a few values, so that combinations recur and some predictions hold.
static uint64_t number(GRand *random, uint64_t unit, int bits)
{
	uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	return (g_rand_int_range(random, 0, 4) ? any % 3 : any >> (64 - bits)) * unit;
}

static void add_random_sample(Profile *profile, GRand *random, uint64_t unit)
{
	g_autofree char *stack = g_strdup_printf("main f%d g%d", (int)number(random, 1, 5),
						 (int)number(random, 1, 5));
	uint32_t tid = 1 + number(random, 1, 3), thread = add_thread(profile, "some", 1, tid);
	SampleKind kind = g_rand_int_range(random, 0, SAMPLE_EXTRA);
	int64_t time_ns = (int64_t)number(random, unit, 50);
	Sample *sample = add_sample(profile, thread, kind, time_ns, number(random, unit, 46),
				    stack);

	sample->flags = g_rand_int_range(random, 0, SAMPLE_OPEN);
	sample->waited_ns = number(random, unit, 46);
	sample->object = number(random, 1, 64);
	sample->peer.id = number(random, 1, 64);
	sample->peer.pid = number(random, 1, 32);
	sample->peer.tid = number(random, 1, 32);
	sample->threshold_us = number(random, 1, 32);
	sample->kept = number(random, 1, 32);
	sample->cpu = number(random, 1, 16);

	Account account = { { time_ns, time_ns + (int64_t)sample->weight }, .thread = thread };
	each(ns, account.ns)
		*ns = number(random, unit, 46);
	g_array_append_val(profile->accounts, account);
}

static void assert_same_sample(const Dict *dict, Sample got, const Dict *source, Sample put)
{
	g_autofree char *got_stack = stack_text(dict, got.stack);
	g_autofree char *put_stack = stack_text(source, put.stack);

	g_assert_cmpstr(got_stack, ==, put_stack);
	g_assert_cmpuint(dict_thread(dict, got.thread)->id, ==,
			 dict_thread(source, put.thread)->id);
	got.stack = put.stack;
	got.thread = put.thread;
	g_assert_cmpmem(&got, sizeof(got), &put, sizeof(put));
}

static void assert_same(const Profile *got, const Dict *dict, const Profile *put)
{
	g_assert_cmpuint(got->samples->len, ==, put->samples->len);
	g_assert_cmpuint(got->accounts->len, ==, put->samples->len);
	for (guint i = 0; i < put->samples->len; i++) {
		assert_same_sample(dict, g_array_index(got->samples, Sample, i), put->dict,
				   g_array_index(put->samples, Sample, i));
		g_assert_cmpmem(&g_array_index(got->accounts, Account, i),
				offsetof(Account, thread),
				&g_array_index(put->accounts, Account, i),
				offsetof(Account, thread));
	}
}

TEST(any_rows_are_read_back_exactly)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Dict) written = dict_new();
	g_autoptr(Dict) read = dict_new();

	for (int round = 0; round < 100; round++) {
		g_autoptr(Profile) put = profile_new();
		DictMark mark = dict_mark(written);
		for (int rows = g_rand_int_range(random, 1, 300); rows > 0; rows--)
			add_random_sample(put, random, round % 2 ? MICROSECOND : 1);
		g_autoptr(DictMap) map = dictmap_new(put->dict, written, 0);
		g_autoptr(GBytes) data = chunk_encode(put, map);
		g_autoptr(GBytes) dictionary = chunk_encode_dictionary(written, mark,
								       &(SegmentInfo){});

		g_assert_true(chunk_decode_dictionary(dictionary, read, NULL));
		g_autoptr(Profile) got = chunk_decode(data, read, CHUNK_WHOLE, NULL);
		g_assert_nonnull(got);
		assert_same(got, read, put);
	}
}

TEST(a_long_chain_of_new_frames_spreads_over_the_table)
{
	uint32_t run = 0, longest = 0;
	Intern stacks;

	intern_init(&stacks, sizeof(Stack));
	for (uint32_t parent = 0; parent < 16000; parent++)
		stacks_add(&stacks, parent, parent + 1);
	for (uint32_t i = 0; i <= stacks.mask; i++) {
		run = stacks.slots[i] ? run + 1 : 0;
		longest = MAX(longest, run);
	}
	g_assert_cmpuint(longest, <, 100);
	intern_clear(&stacks);
}
