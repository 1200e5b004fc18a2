// What the unit tests share.
#pragma once
#include "base/clock.h"
#include "base/error.h"
#include "model/profile.h"
#include "query/parameters.h"
#include "store/store.h"

#include <string.h>

void test_register(const char *file, const char *name, GTestFunc run);

#define TEST(name)                                                     \
	static void name(void);                                        \
	static __attribute__((constructor)) void register_##name(void) \
	{                                                              \
		test_register(__FILE__, #name, name);                  \
	}                                                              \
	static void name(void)

#define each(item, table) \
	for (typeof(&(table)[0]) item = (table); item < (table) + G_N_ELEMENTS(table); item++)

#define assert_contains(text, part)                                                         \
	do {                                                                                \
		if (!strstr(text, part))                                                    \
			g_error("%s:%d: no \"%s\" in: %s", __FILE__, __LINE__, part, text); \
	} while (0)

// In a folder that is removed when the tests end. Caller frees.
char *scratch_path(const char *name);
char *scratch_file(const char *name, const char *contents, gssize length);
// A program from tests/workloads. Caller frees.
char *workload_path(const char *name);

// The same numbers in every run.
GRand *seeded_random(void);

// A thread of the process pid, named comm, with the id tid.
uint32_t add_thread(Profile *profile, const char *comm, uint32_t pid, uint32_t tid);

// Frames are separated by spaces, outermost first: "main parse:12 libc`read k`vfs_read". A name
// in brackets is a marker. Without a module, a frame is in the program itself. A module can be a
// path, and a source file can follow, with the function's first line: "/lib/x.so`f",
// "f|/srv/a.py#10".
uint32_t add_stack(Profile *profile, const char *frames);

// Borrowed until the next sample is added.
Sample *add_sample(Profile *profile, uint32_t thread, SampleKind kind, int64_t time_ns,
		   uint64_t weight, const char *frames);
// A blocked wait with its true length.
Sample *add_wait(Profile *profile, uint32_t thread, int64_t time_ns, uint64_t length_ns,
		 const char *syscall, const char *frames);

// The functions' names, separated by spaces. Caller frees.
char *stack_text(const Dict *dict, uint32_t stack);

void run_sql(const char *path, const char *sql);

// Clocks that put a chunk's time 0 exactly at the start of an hour.
#define EPOCH_NS (472222 * HOUR)
#define EPOCH_CLOCKS ((Clocks){ 100000 * HOUR, EPOCH_NS - 100000 * HOUR })
