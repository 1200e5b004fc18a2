#include "proc/kernel_version.h"

#include "base/intern.h"

#include <string.h>

#define MAX_CPUS 65536

static KernelVersion parse_version(const char *text)
{
	unsigned parts[3] = {};

	for (int i = 0; i < 3 && text && g_ascii_isdigit(*text); i++) {
		char *end;
		parts[i] = g_ascii_strtoull(text, &end, 10);
		text = *end == '.' ? end + 1 : NULL;
	}
	return (KernelVersion){ parts[0], parts[1], parts[2] };
}

KernelVersion kernel_version(const char *release, const char *version, const char *signature)
{
	KernelVersion named = parse_version(release);
	const char *debian = strstr(version, "Debian "),
		   *ubuntu = signature ? strrchr(signature, ' ') : NULL;
	KernelVersion base = parse_version(debian ? debian + strlen("Debian ") :
					   ubuntu ? ubuntu + 1 :
						    NULL);

	return !named.patch && base.major == named.major && base.minor == named.minor ? base :
											named;
}

// From 5.19, the usercopy check takes vmap_area_lock, which the interrupted code may hold.
// Commit d319f344561d ("mm: Fix copy_from_user_nofault().") is in 6.4, 6.3.10 and 6.1.36.
bool kernel_freezes_on_stack_copy(KernelVersion version)
{
	if (version.major == 5)
		return version.minor >= 19;
	if (version.major != 6 || version.minor >= 4)
		return false;
	return !(version.minor == 1 && version.patch >= 36) &&
	       !(version.minor == 3 && version.patch >= 10);
}

GArray *parse_cpu_list(const char *text)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	g_auto(GStrv) ranges = g_strsplit(trimmed, ",", 0);
	g_autoptr(GArray) cpus = array_new(bool);

	for (char **range = ranges; *range; range++) {
		g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
		guint64 first, last;
		if (!ends[0] ||
		    !g_ascii_string_to_unsigned(ends[0], 10, 0, MAX_CPUS - 1, &first, NULL) ||
		    !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, MAX_CPUS - 1, &last,
						NULL))
			return NULL;
		for (guint64 cpu = first; cpu <= last; cpu++)
			*array_slot(cpus, bool, cpu) = true;
	}
	return g_steal_pointer(&cpus);
}
