#pragma once
#include "../truth.h"

// Gives the test time to attach. Returns false once there are no more lines.
static inline int wait_for_start(void)
{
	char line[8];

	puts("ready");
	fflush(stdout);
	return fgets(line, sizeof(line), stdin) != NULL;
}

// Returns how long it really took.
static inline int64_t busy_for(int64_t ns)
{
	int64_t start_ns = now_on(CLOCK_MONOTONIC), spent_ns;

	while ((spent_ns = now_on(CLOCK_MONOTONIC) - start_ns) < ns)
		;
	return spent_ns;
}
