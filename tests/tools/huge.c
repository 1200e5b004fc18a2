// Makes up the benchmarks' large recordings: huge profile|threads|stacks FILE [SEED]
#include "store/excerpt.h"

#include <string.h>

#define START_NS (1700000000 * SECOND)
#define PERIOD_NS (10 * MILLISECOND)
#define FUNCTIONS 10000
#define MODULES 12
#define MAX_DEPTH 60
#define STACKS 100000

static uint32_t add_thread(Profile *profile, uint32_t number)
{
	// A hundred threads to a process, each spawned by its first.
	uint32_t leader = number / 100 * 100;
	g_autofree char *comm = g_strdup_printf("server-%u", leader / 100);
	g_autofree char *name = g_strdup_printf("worker-%u", number);
	Thread thread = { .id = number + 1,
			  .process_id = leader + 1,
			  .parent_id = number == leader ? 0 : leader + 1,
			  .start_ns = START_NS,
			  .pid = 1000 + leader,
			  .tid = 1000 + number };

	thread.labels[LABEL_COMM] = dict_add_string(profile->dict, comm);
	thread.labels[LABEL_SERVICE_NAME] = thread.labels[LABEL_COMM];
	thread.labels[LABEL_THREAD] = dict_add_string(profile->dict, name);
	return intern_add(&profile->dict->threads, &thread);
}

static uint32_t add_call(Dict *dict, uint32_t parent, uint32_t function)
{
	g_autofree char *name = g_strdup_printf("shop::Stage%u::handle_request", function);
	g_autofree char *path = g_strdup_printf("/usr/lib/libshop%u.so", function % MODULES);
	Module module = { .path = dict_add_string(dict, path) };

	return dict_add_call(dict, parent,
			     &(Frame){ .function = dict_add_string(dict, name),
				       .module = intern_add(&dict->modules, &module) });
}

// Each new call hangs below a random one of those there are, most likely a recent one.
static void grow_tree(Dict *dict, GRand *random, uint32_t nodes)
{
	g_autofree uint8_t *depths = g_new0(uint8_t, nodes + 1);

	while (dict->stacks.count <= nodes) {
		gint32 count = (gint32)dict->stacks.count;
		uint32_t parent = g_rand_int_range(random, count * 3 / 4, count);
		for (int up = depths[parent] < MAX_DEPTH ? 0 :
							   g_rand_int_range(random, 1, MAX_DEPTH);
		     up; up--)
			parent = dict_stack(dict, parent)->parent;
		depths[add_call(dict, parent, g_rand_int_range(random, 0, FUNCTIONS))] =
			depths[parent] + 1;
	}
}

// The thread runs and waits in turn, on each of the stacks in turn.
static void add_life(Profile *profile, GRand *random, uint32_t thread, uint32_t samples)
{
	Account account = { .span = { START_NS, START_NS }, .thread = thread };

	for (uint32_t i = 0; i < samples; i++) {
		SampleKind kind = i % 2 ? SAMPLE_CPU : i % 10 ? SAMPLE_BLOCKED : SAMPLE_RUNNABLE;
		Sample sample = {
			.time_ns = account.span.end_ns,
			.weight = PERIOD_NS *
				  (kind == SAMPLE_CPU ? 1 : g_rand_int_range(random, 1, 9)),
			.thread = thread,
			.stack = 1 + profile->samples->len % (profile->dict->stacks.count - 1),
			.flags = kind == SAMPLE_CPU ? 0 : SAMPLE_SPAN,
			.kind = kind,
		};
		g_array_append_val(profile->samples, sample);
		account.ns[kind] += sample.weight;
		account.span.end_ns += (int64_t)sample.weight;
	}
	g_array_append_val(profile->accounts, account);
	profile->window = span_join(profile->window, account.span);
}

// Each of so many stacks leaves an earlier one at a random depth, and goes on by itself.
static void add_stacks(Profile *profile, GRand *weights)
{
	enum { FRAMES = 30, MOST_NEW = 20 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	Sample sample = { .time_ns = START_NS,
			  .thread = add_thread(profile, 0),
			  .kind = SAMPLE_CPU };

	for (gint32 i = 0; i < STACKS; i++) {
		int added = i ? g_rand_int_range(random, 1, MOST_NEW) : FRAMES;
		sample.stack = i ? g_array_index(profile->samples, Sample,
						 g_rand_int_range(random, 0, i))
					       .stack :
				   0;
		for (int up = 0; i && up < added; up++)
			sample.stack = dict_stack(profile->dict, sample.stack)->parent;
		while (added--)
			sample.stack = add_call(profile->dict, sample.stack,
						g_rand_int_range(random, 0, FUNCTIONS));
		sample.weight = PERIOD_NS * g_rand_int_range(weights, 1, 9);
		g_array_append_val(profile->samples, sample);
		sample.time_ns += (int64_t)sample.weight;
	}
	profile->window.end_ns = sample.time_ns;
}

static void add_lives(Profile *profile, GRand *random, bool are_few)
{
	grow_tree(profile->dict, random, are_few ? STACKS : 1000);
	for (uint32_t i = 0; i < (are_few ? 20 : 2000); i++)
		add_life(profile, random, add_thread(profile, i), are_few ? 5000 : 100);
}

int main(int argc, char **argv)
{
	g_assert_cmpint(argc, >=, 3);
	g_autoptr(GRand) random = g_rand_new_with_seed(argv[3] ? strtol(argv[3], NULL, 10) : 1);
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GError) error = NULL;
	gsize size = 0;

	profile->period_ns = PERIOD_NS;
	profile->window = (Span){ START_NS, START_NS };
	if (!strcmp(argv[1], "stacks"))
		add_stacks(profile, random);
	else
		add_lives(profile, random, !strcmp(argv[1], "profile"));
	g_autoptr(GBytes) bytes = excerpt_write(profile);
	const char *data = g_bytes_get_data(bytes, &size);
	g_file_set_contents(argv[2], data, (gssize)size, &error);
	g_assert_no_error(error);
	return 0;
}
