// The notes that each runtime gives on its own frames.
#include "story.h"

static char *notes_on(const char *stack, bool has_unnamed_code, uint32_t flags)
{
	Story story = story_begin();
	Dict *dict = story.profile->dict;
	Sample *sample = add_sample(story.profile, story.thread, SAMPLE_CPU, 0, MILLISECOND, stack);
	Frame unnamed = { .function = dict_add_string(dict, ANONYMOUS_CODE),
			  .flags = FRAME_UNNAMED };

	sample->flags |= flags;
	if (has_unnamed_code)
		sample->stack = dict_add_call(dict, sample->stack, &unnamed);
	g_autoptr(json_t) report = tell(&story, &report_rank, NULL);
	const json_t *quality = json_object_get(report, "quality");
	g_assert_cmpuint(json_array_size(json_object_get(quality, "notes")), ==, 1);
	return g_strdup(json_string_value(row(quality, "notes", 0)));
}

TEST(each_weakness_gets_the_one_note_of_its_runtime)
{
	static const struct {
		const char *stack;
		bool has_unnamed_code;
		uint32_t flags;
		const char *note;
	} cases[] = {
		{ "/jdk/lib/libjvm.so`call_stub", true, SAMPLE_UNKNOWN_RUNTIME,
		  "A Java of an unknown" },
		{ "/usr/bin/node`main", true, SAMPLE_UNKNOWN_RUNTIME, "A Node of an unknown" },
		{ "/usr/bin/ruby3.1`main", false, SAMPLE_PARTIAL_SCRIPT, "100% lacks Ruby frames" },
		{ "/usr/sbin/php-fpm8.2`main", false, SAMPLE_PARTIAL_SCRIPT,
		  "100% lacks PHP frames" },
		{ "main", false, SAMPLE_PARTIAL_SCRIPT, "100% lacks an interpreter's frames" },
		{ "main", true, 0, "Code made at run time has no names" },
		{ "/usr/bin/python3`main", false, SAMPLE_UNKNOWN_RUNTIME,
		  "A Python of an unknown version" },
		{ "/usr/bin/python3`main", false, SAMPLE_PARTIAL_SCRIPT,
		  "100% lacks Python frames" },
		{ "/usr/bin/python3`main", false, SAMPLE_PARTIAL_SCRIPT | SAMPLE_CAPPED,
		  "100% has Python stacks deeper" },
		{ "main", false, SAMPLE_CAPPED, "100% has stacks too large" },
	};

	each(c, cases) {
		g_autofree char *note = notes_on(c->stack, c->has_unnamed_code, c->flags);
		assert_contains(note, c->note);
	}
}
