// How Go lays out its frames on this processor. depth is what its tables give for an address.
#pragma once
#include "unwind/rule.h"

typedef enum {
	GO_FRAME_PLAIN,
	GO_FRAME_INJECTED,  // a signal handler made up its call
	GO_FRAME_ELSEWHERE, // it has moved sp to another stack, to call the vDSO or C
	GO_FRAME_SIGNAL_RETURN,
} GoFrame;

Rule go_frame_rule(GoFrame kind, int32_t depth);
