// A binary's functions, by name and by address. Only workers use this.
#pragma once
#include "elf/object.h"
#include "zoom/match.h"

typedef struct {
	uint64_t start, end;	// addresses
	const char *symbol;	// borrowed from the object; NULL if only the unwind tables know it
	const CodeTable *table; // that lists it, or NULL
	bool is_selector;	// an IFUNC: it picks the real function when the program is loaded
} Function;

typedef struct Functions Functions;

// Borrows object.
Functions *functions_new(Object *object);
void functions_free(Functions *functions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Functions, functions_free)

// False if nothing tells where the function that holds address begins and ends.
bool functions_at(const Functions *functions, uint64_t address, Function *function);
// The piece that the compiler split off the function, if a symbol leaves no doubt.
bool functions_cold_part(const Functions *functions, const Function *function, Function *part);
bool function_is_cold(const Function *function);

// Appends those that match best, each once, and returns how well they do.
Match functions_find(const Functions *functions, const Pattern *pattern, GArray *found);
// Appends those that a function of that name is inlined into, as far as there is time to look.
void functions_find_hosts(const Functions *functions, const Pattern *pattern, GArray *found);
