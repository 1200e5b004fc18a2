// Where a stack is in the program's own code, for a reader of every sample. It goes by modules and
// remembers each stack, since owner.h would cost more than all the rest of watching for incidents.
// Unlike that, it lets the dictionary grow.
#pragma once
#include "model/dict.h"

// Functions are the dictionary's strings, and 0 where there is none.
typedef struct {
	uint32_t function; // the deepest of the frames that are most the program's own
	uint32_t caller;   // the next such frame
	uint32_t build_id; // of the first, if it is in the program's own compiled code
} OwnPlace;

typedef struct QuickOwners QuickOwners;

// Borrows the dictionary.
QuickOwners *quick_owners_new(const Dict *dict);
void quick_owners_free(QuickOwners *owners);

OwnPlace quick_owners_place(QuickOwners *owners, uint32_t stack);
// The deepest function of the program's own script.
uint32_t quick_owners_script(QuickOwners *owners, uint32_t stack);
