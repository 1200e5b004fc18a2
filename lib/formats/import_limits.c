#include "formats/import_limits.h"

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIB (1ULL << 20)
// The address space that the program and its libraries take before it reads anything.
#define PROGRAM_BYTES (256 * MIB)
#define LEAST_BYTES (16 * MIB)

static uint64_t usable_memory(void)
{
	static const int resources[] = { RLIMIT_AS, RLIMIT_DATA };
	uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct rlimit limit;

	for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
		if (!getrlimit(resources[i], &limit))
			bytes = MIN(bytes, limit.rlim_cur);
	return MAX(bytes, PROGRAM_BYTES + LEAST_BYTES) - PROGRAM_BYTES;
}

// Each divisor is what one such item can come to cost, in a comparison of two files.
ImportLimits import_limits(void)
{
	uint64_t memory = usable_memory();

	return (ImportLimits){
		.file_bytes = MIN(512 * MIB, memory / 8),
		.decoded_bytes = MIN(1024 * MIB, memory / 4),
		// A store reads a dictionary of up to 256 MiB.
		.dict_bytes = MIN(200 * MIB, memory / 16),
		.samples = MIN(5000000, memory / 2048),
		.paths = memory / 4096,
		.frames = MIN(100000000, memory / 64),
		.text_bytes = memory / 8,
	};
}
