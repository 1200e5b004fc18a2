// Finds the process at the other end of a pipe, or the one that holds a file's lock.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// 0 if none was found in the time that a search may take. device is as the kernel keeps it.
uint32_t pipe_other_end(uint32_t device, uint64_t inode, bool wants_reader);
uint32_t file_lock_holder(uint32_t waiter_pid, uint32_t device, uint64_t inode);
