// Libraries that are loaded at their first use. Those that speak HTTP bring thirty more with them,
// which would take each worker most of its memory and of its time to start.
#pragma once

// Looks it up unless *kept is set. Ends the program, with a message, if the library is missing. Any
// thread may call it.
void *library_function(void **kept, const char *library, const char *name);

// Takes the place of a function's name.
#define LIBRARY_FUNCTION(library, name)                                  \
	({                                                               \
		static void *kept;                                       \
		(typeof(name) *)library_function(&kept, library, #name); \
	})
