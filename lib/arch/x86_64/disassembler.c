#include "arch/x86_64/disassembler.h"

#include <dlfcn.h>

static Disassembler loaded;

void disassembler_load(void)
{
	void *library = dlopen(DISASSEMBLER_LIBRARY, RTLD_NOW);

	if (library)
		loaded = (Disassembler){
			dlsym(library, "cs_open"),  dlsym(library, "cs_option"),
			dlsym(library, "cs_close"), dlsym(library, "cs_malloc"),
			dlsym(library, "cs_free"),  dlsym(library, "cs_disasm_iter")
		};
}

const Disassembler *disassembler(void)
{
	return loaded.open ? &loaded : NULL;
}
