// Who holds a pthread mutex in another process. It reads that process's memory, which can block.
#pragma once
#include <stdint.h>

// tid is a thread that waits on the address. 0 unless that is a glibc mutex held by a thread of
// the same process.
uint32_t mutex_owner(uint32_t tid, uint64_t address);

// Our number for the thread that tid's process knows as inner, or 0.
uint32_t outer_tid(uint32_t tid, uint32_t inner);
