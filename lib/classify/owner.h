// Whose code a frame is: the program's own, where a fix would go, or that of a dependency, of the
// system or of a runtime. It goes by names and paths.
#pragma once
#include "model/dict.h"

// From the least to the most likely place for a fix.
typedef enum {
	CODE_UNSEEN,
	CODE_RUNTIME,
	CODE_SYSTEM_LIBRARY,
	CODE_DEPENDENCY,
	CODE_PROGRAM,
	CODE_KINDS
} CodeKind;

CodeKind code_kind_of_module(const char *path);
// For a script's frame, without a look at the rest of the dictionary. One that does not state its
// language counts as the runtime's.
CodeKind code_kind_of_script(const Dict *dict, const Frame *frame);

// Whether the thread is dwell's own.
bool thread_is_ours(const Dict *dict, uint32_t thread);

// Remembers what it found for each frame. The dictionary must not grow meanwhile.
typedef struct Owners Owners;

Owners *owners_new(const Dict *dict);
void owners_free(Owners *owners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Owners, owners_free)

CodeKind owners_kind(Owners *owners, uint32_t frame);
// The part of the stack that ends with its deepest frame of own code, or the nearest thing to it.
uint32_t owners_find_own(Owners *owners, uint32_t stack);

// Whether its name has a word such as wait, lock or sleep. Of such functions that call each other,
// the outermost says what is waited for, and the others only how.
bool function_names_wait(const char *function);
// owners_find_own() for a blocked stack, less the functions that only say how it waits.
uint32_t owners_find_waiter(Owners *owners, uint32_t stack);

// From the least to the most telling.
typedef enum { LEVEL_MARKER, LEVEL_KERNEL, LEVEL_USER, LEVEL_SCRIPT, LEVEL_OWN } CodeLevel;

// Never LEVEL_OWN.
CodeLevel code_level(const Frame *frame);
