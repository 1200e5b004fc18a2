#include "proc/cpus.h"

#include "proc/kernel_version.h"

#include <errno.h>
#include <sched.h>

// Enough for the most that a kernel can be built for.
typedef struct {
	cpu_set_t parts[8192 / CPU_SETSIZE];
} CpuSet;

// A platform that does not know says -1.
static uint32_t read_place(const char *folder, guint cpu, const char *name, uint32_t otherwise)
{
	g_autofree char *path = g_strdup_printf("%s/cpu%u/topology/%s", folder, cpu, name);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text) ?
		       g_ascii_strtoull(text, NULL, 10) :
		       otherwise;
}

GArray *cpus_read_list(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? parse_cpu_list(text) : NULL;
}

GArray *cpus_isolated(const char *folder)
{
	GArray *all = cpus_read_list(folder, "isolated") ?: array_new(bool);
	g_autoptr(GArray) tickless = cpus_read_list(folder, "nohz_full");

	for (guint cpu = 0; tickless && cpu < tickless->len; cpu++)
		*array_slot(all, bool, cpu) |= cpus_has(tickless, cpu);
	return all;
}

void cpus_avoid(const GArray *cpus)
{
	CpuSet own = {};

	sched_getaffinity(0, sizeof(own), own.parts);
	for (guint cpu = 0; cpu < cpus->len; cpu++)
		if (cpus_has(cpus, cpu))
			CPU_CLR_S(cpu, sizeof(own), own.parts);
	if (cpus->len)
		sched_setaffinity(0, sizeof(own), own.parts);
}

void cpus_read_topology(const char *folder, GArray *places)
{
	g_autoptr(GArray) online = cpus_read_list(folder, "online");

	for (guint cpu = 0; online && cpu < online->len; cpu++) {
		if (!g_array_index(online, bool, cpu))
			continue;
		CpuPlace place = { cpu, read_place(folder, cpu, "physical_package_id", 0),
				   read_place(folder, cpu, "core_id", cpu) };
		g_array_append_val(places, place);
	}
}

bool cpus_reserve(const char *list, pid_t other, GError **err)
{
	g_autoptr(GArray) wanted = parse_cpu_list(list);
	CpuSet own = {}, rest = {};

	if (!wanted || !wanted->len)
		return fail(err, ERROR_USAGE, "\"%.64s\" is not a list of CPUs such as 0 or 0,4-5",
			    list);
	sched_getaffinity(other, sizeof(rest), rest.parts);
	for (guint cpu = 0; cpu < wanted->len; cpu++) {
		if (!g_array_index(wanted, bool, cpu))
			continue;
		CPU_SET_S(cpu, sizeof(own), own.parts);
		CPU_CLR_S(cpu, sizeof(rest), rest.parts);
	}
	if (sched_setaffinity(0, sizeof(own), own.parts))
		return fail(err, ERROR_USAGE,
			    "none of the CPUs %.64s can be used; `lscpu -e` lists them", list);
	if (other && !CPU_COUNT_S(sizeof(rest), rest.parts))
		return fail(err, ERROR_USAGE, "%.64s leaves no CPU for the command; name fewer",
			    list);
	return !other || !sched_setaffinity(other, sizeof(rest), rest.parts) ||
	       fail(err, ERROR_FAILED, "cannot move the command to the other CPUs: %s",
		    g_strerror(errno));
}
