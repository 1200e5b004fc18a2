// Its tables take megabytes in each process that links it, so it is loaded on demand. Its header
// has its own copy of the kernel's, which no other file should see.
#include "proc/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#define LIBRARY "libpfm.so.4"
#define FUNCTION(library, name) ((typeof(name) *)dlsym(library, #name))

bool pfm_encode(const char *name, EventCode *code, GError **err)
{
	static void *library;
	struct perf_event_attr attributes = { .size = sizeof(attributes) };
	pfm_perf_encode_arg_t request = { .attr = &attributes, .size = sizeof(request) };

	library = library ?: dlopen(LIBRARY, RTLD_NOW);
	if (!library)
		return fail(err, ERROR_FAILED,
			    "\"%s\" is not a generic event, and a CPU's own names need " LIBRARY
			    "; install libpfm4",
			    name);
	int status = FUNCTION(library, pfm_initialize)() ?:
			     FUNCTION(library, pfm_get_os_event_encoding)(
				     name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
	if (status != PFM_SUCCESS)
		return fail(
			err, ERROR_USAGE,
			"\"%s\" is no event of this CPU (libpfm4: %s); try page-faults, context-switches, cycles, a raw code such as r01c2, or a name from `perf list pfm`",
			name, FUNCTION(library, pfm_strerror)(status));
	if (attributes.type == PERF_TYPE_TRACEPOINT)
		return fail(
			err, ERROR_USAGE,
			"\"%s\" is a tracepoint, which dwell does not sample; name a software or hardware event",
			name);
	*code = (EventCode){
		attributes.type,    attributes.config,	     attributes.config1,
		attributes.config2, attributes.exclude_user, attributes.exclude_kernel
	};
	return true;
}
