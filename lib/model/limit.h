// Names the cgroup whose limit held a sample's thread back.
#pragma once
#include "abi/waited.h"
#include "model/profile.h"

// Both give the limit as the cgroup's own file has it. With an amount of 0 it is not known.
void sample_set_quota(Sample *sample, Dict *dict, const struct limit *quota);
void sample_set_memory_limit(Sample *sample, Dict *dict, const struct limit *memory);
