#include "proc/cgroup_path.h"

#include <string.h>

// The first group of the last match.
static char *last_match(const char *pattern, const char *path)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	char *found = NULL;

	for (g_regex_match(regex, path, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_free(found);
		found = g_match_info_fetch(match, 1);
	}
	return found;
}

// Below a unit, cgroups are that unit's own business, unless it is a user's service manager.
char *cgroup_unit(const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", 0);
	const char *unit = NULL;

	for (char **part = parts; *part && (!unit || g_str_has_prefix(unit, "user@")); part++)
		if (g_regex_match_simple("\\.(service|scope|socket|mount|swap)$", *part,
					 G_REGEX_RAW, 0))
			unit = *part;
	return g_strdup(unit);
}

// With systemd's driver: docker-ID.scope, cri-containerd-ID.scope, crio-ID.scope, libpod-ID.scope.
// With cgroupfs: ID or libpod-ID. Mixed: slice:cri-containerd:ID. A runtime's monitor,
// such as libpod-conmon-ID, is not in the container.
char *cgroup_container(const char *path)
{
	return last_match(
		"(?:/|/docker-|/cri-containerd-|/crio-|/libpod-|/libpod-payload-|/nerdctl-|:)"
		"([0-9a-f]{64})(?=\\.scope|/|$)",
		path);
}

// systemd's driver writes the dashes as underscores. A static pod has a hash instead.
char *cgroup_pod_uid(const char *path)
{
	char *uid = last_match(
		"kubepods.*[-/]pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})", path);
	return uid ? g_strdelimit(uid, "_", '-') : NULL;
}
