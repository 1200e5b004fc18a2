// An event's registers and stack, as the unwinder takes them.
#pragma once
#include "records/stream.h"
#include "unwind/unwind.h"

// The event must have a stack, whose bytes this borrows.
Snapshot event_snapshot(const struct event *event);
