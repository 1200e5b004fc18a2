#include "base/on_demand.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *look_up(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_NODELETE);
	void *function = handle ? dlsym(handle, name) : NULL;

	if (!function) {
		fprintf(stderr, "dwell: %s; install the package that has %s\n", dlerror(), library);
		_exit(EXIT_FAILURE);
	}
	dlclose(handle);
	return function;
}

void *library_function(void **kept, const char *library, const char *name)
{
	if (g_once_init_enter(kept))
		g_once_init_leave(kept, look_up(library, name));
	return *kept;
}
