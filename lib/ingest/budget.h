// Holds the rate of captured waits to a budget by raising the thresholds of the processes that
// cause the most. Ordinary and idle sites each have a budget of their own.
#pragma once
#include "abi/records.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Budget Budget;

// thresholds is NULL when the process is back at the base threshold.
typedef void SetThresholds(void *context, uint32_t pid, const struct thresholds *thresholds);

Budget *budget_new(uint64_t base_ns, double captures_per_second);
void budget_free(Budget *budget);

void budget_count(Budget *budget, uint32_t pid, bool idle_site, uint64_t stack_bytes);

// Call about once a second, with the time since the last call. Returns whether it has raised some
// process's ordinary threshold for the first time.
bool budget_adjust(Budget *budget, int64_t elapsed_ns, SetThresholds *set, void *context);
