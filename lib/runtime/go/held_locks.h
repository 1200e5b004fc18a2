// A sync.Mutex does not say who holds it. But a goroutine that is going to unlock one holds it, and
// its code shows that. Only readers use this.
#pragma once
#include "runtime/go/go.h"

// Both remember their answers in known, a table of numbers.

// Whether it is the code of a closure that unlocks a mutex, as `defer` makes.
bool go_closure_unlocks(struct interpreter *interpreter, GHashTable *known, uint64_t function);
// The global mutex that the code after a return address unlocks before it locks any; or 0.
uint64_t go_next_unlocked(struct interpreter *interpreter, GHashTable *known, uint64_t address);
