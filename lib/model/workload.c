#include "model/workload.h"

#include <glib.h>

// Kubernetes draws suffixes from letters that cannot spell words. A template's hash is a 32-bit
// number, with each digit replaced by one of ten of those.
#define RANDOM "[bcdfghjklmnpqrstvwxz24-9]{5}"
#define HASH "[4-9bcdf]"

static const struct {
	const char *pattern;
	bool is_deployment;
} namings[] = {
	// A CronJob's jobs are numbered by the minutes since 1970.
	{ "^(.+)-[2-4][0-9]{7}-" RANDOM "$" },
	{ "^(.+)-" HASH "{6,10}-" RANDOM "$", true },
	// A name is cut so that the random part ends at the 63rd character.
	{ "^(?=.{63}$)(.+)-" HASH "{1,10}" RANDOM "$", true },
	{ "^(.+)-" RANDOM "$" },
	{ "^(?=.{63}$)(.+)" RANDOM "$" },
	{ "^(.+)-[0-9]+$" },
};

char *pod_workload(const char *pod, bool *is_deployment)
{
	bool unused;

	is_deployment = is_deployment ?: &unused;
	for (size_t i = 0; *pod && i < G_N_ELEMENTS(namings); i++) {
		g_autoptr(GRegex) regex = g_regex_new(namings[i].pattern, G_REGEX_RAW, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		*is_deployment = namings[i].is_deployment;
		if (g_regex_match(regex, pod, 0, &match))
			return g_match_info_fetch(match, 1);
	}
	*is_deployment = false;
	return g_strdup(pod);
}
