#include "model/limit.h"

#include "base/clock.h"

#include <inttypes.h>
#include <unistd.h>

static void set_limit(Sample *sample, Dict *dict, const struct limit *limit, const char *text)
{
	g_autofree char *path = g_strdup(dict_label(dict, sample->thread, LABEL_CGROUP));
	uint64_t levels = limit->levels;

	for (char *slash; levels && (slash = strrchr(path, '/')) && slash > path; levels--)
		*slash = '\0';
	sample->target = TARGET_NONE;
	sample->waiting_on = dict_add_string(dict, path);
	sample->limit = dict_add_string(dict, limit->amount ? text : NULL);
}

void sample_set_quota(Sample *sample, Dict *dict, const struct limit *quota)
{
	g_autofree char *text = g_strdup_printf("cpu.max %" PRIu64 " %" PRIu64,
						(uint64_t)(quota->amount / MICROSECOND),
						(uint64_t)(quota->period_ns / MICROSECOND));

	set_limit(sample, dict, quota, text);
}

void sample_set_memory_limit(Sample *sample, Dict *dict, const struct limit *memory)
{
	g_autofree char *text = g_strdup_printf("memory.high %" PRIu64,
						(uint64_t)memory->amount * getpagesize());

	set_limit(sample, dict, memory, text);
}
