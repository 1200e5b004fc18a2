#include "base/on_demand.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *library_function(const char *library, const char *name)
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
