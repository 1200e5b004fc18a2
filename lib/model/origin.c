#include "model/origin.h"

#include "base/text.h"

#include <string.h>

bool profile_has_times(const Profile *profile)
{
	if (!profile_is_imported(profile))
		return true;
	array_each(const Sample, sample, profile->samples)
		if (!(sample->flags & SAMPLE_SUM))
			return true;
	return !profile->samples->len;
}

bool profile_has_threads(const Profile *profile)
{
	return !profile_is_imported(profile) || profile->accounts->len || !profile->samples->len;
}

bool window_has_length(Span window)
{
	return span_length(window) != 1;
}

bool window_has_date(Span window)
{
	return window.end_ns >= FIRST_DATE_NS;
}

// The kernel and its modules are in brackets, and so are a few parts of a process.
bool module_is_kernel(const char *path)
{
	static const char *const others[] = { "[vdso",	 "[vsyscall", "[vvar", "[uprobes",
					      "[heap",	 "[stack",    "[anon", "[unknown",
					      "[python", "[JIT",      "[jit" };

	for (size_t i = 0; *path == '[' && i < G_N_ELEMENTS(others); i++)
		if (g_str_has_prefix(path, others[i]))
			return false;
	return *path == '[';
}

static bool needs_times(const Profile *profile, const char *what, GError **err)
{
	return profile_has_times(profile) ||
	       fail(err, ERROR_USAGE,
		    "%s: needs each sample's time, and this file gives only totals; `dwell record` and `perf script` give times",
		    what);
}

static bool needs_threads(const Profile *profile, const char *what, GError **err)
{
	return profile_has_threads(profile) ||
	       fail(err, ERROR_USAGE,
		    "%s: needs each sample's thread, which this file does not give; `dwell record` and `perf script` do",
		    what);
}

bool origin_needs_runs(const Profile *profile, const char *what, GError **err)
{
	return needs_times(profile, what, err) && needs_threads(profile, what, err);
}

bool origin_allows_query(const Profile *profile, const Query *query, GError **err)
{
	const Profile *baseline = query->baseline;

	if ((query->since_ns >= 0 && !needs_times(profile, "since", err)) ||
	    (query->until_ns >= 0 && !needs_times(profile, "until", err)) ||
	    (query->estimate && !origin_needs_runs(profile, "estimate", err)) ||
	    (query->slow && !origin_needs_runs(profile, "slow", err)))
		return false;
	if (query->critical_path && profile_is_imported(profile))
		return fail(
			err, ERROR_USAGE,
			"critical-path: needs threads' starts and exits, which an imported file lacks; use `dwell record`");
	if (!baseline ||
	    (!query->estimate && query->baseline_since_ns < 0 && query->baseline_until_ns < 0))
		return true;
	return needs_times(baseline, "baseline", err);
}

bool origin_allows_report(const Profile *profile, unsigned command, GError **err)
{
	if (command == FOR_THREADS)
		return needs_threads(profile, "threads", err);
	if (command == FOR_STUCK && !profile_offers(profile, METRIC_BLOCKED))
		return fail(err, ERROR_USAGE,
			    "stuck: needs waits, which this file lacks; use `dwell record`");
	if (command == FOR_STUCK)
		return origin_needs_runs(profile, "stuck", err);
	if (command == FOR_SYSCALLS && !profile_offers(profile, METRIC_SYSCALL))
		return fail(
			err, ERROR_USAGE,
			"syscalls: needs each sample's syscall, which this file does not give; use `dwell record`");
	return true;
}
