// Reads another process's memory. That can block, so only expendable helpers use it.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Sets the thread that later reads are from.
void remote_choose(uint32_t tid);
// Stops at the first page that is not mapped, and is then false.
bool remote_read(void *to, size_t bytes, uint64_t address);
