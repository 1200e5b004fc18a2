// Finds, among the frames that a runtime has read off a stack, those that the unwinder comes to.
#pragma once
#include "runtime/runtime.h"

// The frame with that pc and sp, or NULL. pc is the unwinder's, so one back from a return address.
const struct made_frame *made_frame_at(const struct made_frames *made, uint64_t pc, uint64_t sp);
// The one that is known by its caller's sp alone, or NULL.
const struct made_frame *made_frame_below(const struct made_frames *made, uint64_t caller_sp);
// False unless the frame says how to leave it.
bool made_frame_rule(const struct made_frame *frame, uint64_t sp, Rule *rule);
