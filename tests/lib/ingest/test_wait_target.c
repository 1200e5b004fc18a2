// What a sample says that it waited for.
#include "test.h"

#include "ingest/wait_target.h"

// A wait in a call on /x, in the cgroup /limited, which is past its memory.high.
static char *name_when_short_of_memory(enum target kind)
{
	g_autoptr(Profile) profile = profile_new();
	Dict *dict = profile->dict;
	Thread thread = { .labels[LABEL_CGROUP] = dict_add_string(dict, "/limited") };
	Sample *sample = add_wait(profile, intern_add(&dict->threads, &thread), 0, 1, "read",
				  "main");
	g_autofree WaitTarget *target = wait_target_new(
		&(struct waited){ .target = kind, .name = "x", .memory.amount = 5120 });

	wait_target_describe(target, dict, sample);
	return g_strdup(dict_string(dict, sample->waiting_on));
}

TEST(only_a_file_is_a_nearer_cause_than_a_memory_limit)
{
	for (enum target kind = TARGET_NONE; kind <= TARGET_EVENTS; kind++) {
		g_autofree char *name = name_when_short_of_memory(kind);
		g_assert_cmpstr(name, ==, kind == TARGET_FILE ? "/x" : "/limited");
	}
}
