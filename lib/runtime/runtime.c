#include "runtime/runtime.h"

#define RUNTIME_ADDRESS(id, definition) [id] = &(definition),

const Runtime *const runtimes[RUNTIME_COUNT] = { RUNTIMES(RUNTIME_ADDRESS) };
