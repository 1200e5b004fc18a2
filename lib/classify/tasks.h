// Recognises the runtimes that run many tasks on one thread. What a parked task waits for shows in
// no thread's stack.
#pragma once
#include "model/dict.h"

bool frame_runs_tasks(const Dict *dict, uint32_t frame);
