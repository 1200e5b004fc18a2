// Reads another process's memory, with the remote_read() that shared/user.h declares. That can
// block, so only expendable workers use it.
#pragma once
#include "shared/user.h"

#include <glib.h>
#include <stdint.h>

// Sets the thread that later reads are from.
void remote_choose(uint32_t tid);
// The same for a sandbox, which is handed the process's /proc/PID/mem. The memory says how much
// there is to read, so reads fail after a great many, until the next choice.
void remote_choose_file(int fd);
// While it is on, small reads of a file come from whole pages, each read once. That suits many
// neighbouring objects that need not be fresh. remote_forget_pages() makes them fresh again.
void remote_use_pages(bool is_on);
void remote_forget_pages(void);

static inline void remote_use_fresh_pages(void)
{
	remote_forget_pages();
	remote_use_pages(true);
}

// For work that needs more reads.
void remote_allow(int reads);

// Little-endian, of up to 8 bytes. 0 if it cannot be read.
uint64_t remote_number(uint64_t address, size_t width);

static inline uint64_t remote_word(uint64_t address)
{
	return remote_number(address, 8);
}

// NULL if they cannot be read, or are more than limit. A NUL follows them. Caller frees.
void *remote_copy(uint64_t address, uint64_t size, uint64_t limit);
// Up to size - 1 bytes of a C string. Returns text, which is empty on failure.
char *remote_string(char *text, size_t size, uint64_t address);
