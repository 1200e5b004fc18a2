// Reads another process's memory, with the remote_read() that shared/user.h declares. That can
// block, so only expendable helpers use it.
#pragma once
#include "shared/user.h"

#include <stdint.h>

// Sets the thread that later reads are from.
void remote_choose(uint32_t tid);
