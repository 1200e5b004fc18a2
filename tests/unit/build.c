// Profiles written by hand.
#include "test.h"

#include <sqlite3.h>

uint32_t add_thread(Profile *profile, const char *comm, uint32_t pid, uint32_t tid)
{
	Thread thread = { .id = tid, .process_id = pid, .pid = pid, .tid = tid };

	thread.labels[LABEL_COMM] = thread.labels[LABEL_THREAD] = dict_add_string(profile->dict,
										  comm);
	return intern_add(&profile->dict->threads, &thread);
}

static Frame parse_frame(Dict *dict, char *word)
{
	char *file = strchr(word, '|');
	if (file)
		*file++ = '\0';
	char *start = file ? strchr(file, '#') : NULL;
	if (start)
		*start++ = '\0';
	char *tick = strchr(word, '`'), *name = tick ? tick + 1 : word, *colon = strrchr(name, ':');
	Frame frame = { .flags = g_str_has_prefix(word, "k`") ? FRAME_KERNEL : 0 };
	g_autofree char *given = tick && *word == '/' ? g_strndup(word, tick - word) : NULL;
	Module module = { dict_add_string(dict, given	    ? given :
						frame.flags ? "[kernel]" :
						tick	    ? "/usr/lib/libc.so.6" :
							      "/srv/app") };

	frame.flags |= strstr(name, "+0x") ? FRAME_UNNAMED : 0;
	frame.flags |= file && g_str_has_suffix(file, ".py") ? FRAME_MANAGED : 0;
	if (colon && colon[1] && !colon[1 + strspn(colon + 1, G_CSET_DIGITS)]) {
		*colon = '\0';
		frame.line = g_ascii_strtoull(colon + 1, NULL, 10);
	}
	frame.start_line = start ? g_ascii_strtoull(start, NULL, 10) : 0;
	frame.file = tick ? 0 : dict_add_string(dict, file ?: "/src/app.c");
	frame.function = dict_add_string(dict, name);
	frame.module = intern_add(&dict->modules, &module);
	return frame;
}

uint32_t add_stack(Profile *profile, const char *frames)
{
	g_auto(GStrv) words = g_strsplit(frames, " ", 0);
	uint32_t stack = 0;

	for (char **word = words; *word; word++) {
		if (**word == '[') {
			stack = dict_add_marker(profile->dict, stack, *word, 0);
		} else {
			Frame frame = parse_frame(profile->dict, *word);
			stack = dict_add_call(profile->dict, stack, &frame);
		}
	}
	return stack;
}

Sample *add_sample(Profile *profile, uint32_t thread, SampleKind kind, int64_t time_ns,
		   uint64_t weight, const char *frames)
{
	Sample sample = { .time_ns = time_ns,
			  .weight = weight,
			  .thread = thread,
			  .stack = add_stack(profile, frames),
			  .kind = kind,
			  .flags = g_str_has_prefix(frames, MARKER_TRUNCATED) ? SAMPLE_BROKEN : 0 };

	g_array_append_val(profile->samples, sample);
	profile->window.end_ns = MAX(profile->window.end_ns, time_ns + (int64_t)weight + 1);
	return &g_array_index(profile->samples, Sample, profile->samples->len - 1);
}

Sample *add_wait(Profile *profile, uint32_t thread, int64_t time_ns, uint64_t length_ns,
		 const char *syscall, const char *frames)
{
	Sample *sample = add_sample(profile, thread, SAMPLE_BLOCKED, time_ns, length_ns, frames);

	sample->flags |= SAMPLE_SPAN;
	sample->syscall = dict_add_string(profile->dict, syscall);
	return sample;
}

char *stack_text(const Dict *dict, uint32_t stack)
{
	GString *text = g_string_new(NULL);

	for (; stack; stack = dict_stack(dict, stack)->parent) {
		g_string_prepend(text, text->len ? " " : "");
		g_string_prepend(
			text,
			dict_string(dict,
				    dict_frame(dict, dict_stack(dict, stack)->frame)->function));
	}
	return g_string_free(text, FALSE);
}

void run_sql(const char *path, const char *sql)
{
	sqlite3 *db;

	g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
	g_assert_cmpint(sqlite3_exec(db, sql, NULL, NULL, NULL), ==, SQLITE_OK);
	sqlite3_close(db);
}
