#include "ingest/syscall_names.h"

// Made from the kernel's headers at build time.
static const char *const native[] = {
#include "syscalls_64.inc"
};

static const char *const compat_names[] = {
#include "syscalls_32.inc"
};

// Newer than Debian 12's headers. These have the same number in every table.
#define FIRST_NEWER 451
static const char *const newer[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",
};

Short syscall_name(uint32_t number, bool compat)
{
	const char *const *table = compat ? compat_names : native;
	size_t count = compat ? G_N_ELEMENTS(compat_names) : G_N_ELEMENTS(native);
	const char *name = number < count ? table[number] : NULL;
	Short text;

	if (!name && number - FIRST_NEWER < G_N_ELEMENTS(newer))
		name = newer[number - FIRST_NEWER];
	if (name)
		g_strlcpy(g_stpcpy(text.s, compat ? "32:" : ""), name, sizeof(text.s) - 3);
	else
		g_snprintf(text.s, sizeof(text.s), "%ssyscall_%u", compat ? "32:" : "", number);
	return text;
}
