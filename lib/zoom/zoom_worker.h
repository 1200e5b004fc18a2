// The sandboxed worker of a zoom: one that parses binaries, and can also find and plan functions.
#pragma once
#include "elf/object_worker.h"

#define ZOOM_ROLE "zoom"

enum {
	// (id, name, whether to look for the functions that hold an inlined copy) -> FOUND_TYPE
	ZOOM_FIND = OBJECT_OPS,
	// (id, offset) -> (why it is refused or "", the plan)
	ZOOM_PLAN,
};

// (how well they match, how many there are, the first few as (offset, full name, is an IFUNC))
#define FOUND_TYPE "(uua(tsb))"
#define MAX_FOUND 32

G_GNUC_NORETURN void zoom_worker_main(void);
