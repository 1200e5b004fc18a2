// Runs the library that its argument names, until it is killed.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*run)(void) = library ? dlsym(library, "library_run") : NULL;

	if (!run)
		return 1;
	puts("ready");
	fflush(stdout);
	for (;;)
		run();
}
