// Knows a stack again by the few words that decided its frames, which is much quicker than
// unwinding it. Threads come to the same syscalls by the same ways again and again.
#pragma once
#include "ingest/unwound_stack.h"
#include "proc/address_space.h"

typedef struct UnwindCache UnwindCache;

UnwindCache *unwind_cache_new(void);
void unwind_cache_free(UnwindCache *cache);
// Lets go of all its stacks, and so of their binaries.
void unwind_cache_forget(UnwindCache *cache);

// Sets the unwound stack's user frames and positions, if it knows them.
bool unwind_cache_find(const UnwindCache *cache, const AddressSpace *space,
		       const Snapshot *snapshot, UnwoundStack *unwound);
// Those frames must be a complete walk's, and depend on nothing but the space and the key.
void unwind_cache_add(UnwindCache *cache, const AddressSpace *space, const Snapshot *snapshot,
		      const UnwindKey *key, const UnwoundStack *unwound);
