// Where a running Go program keeps its goroutines, and their fields. The collector needs a
// description of that type, with each field's name and offset, so no table of versions is needed.
// Only readers use this.
#pragma once
#include "runtime/go/go.h"

#define MAX_G_BYTES 512

typedef struct {
	uint64_t all; // the address of the slice
	// In a goroutine. runs is a byte that counts each time that it stops running.
	uint32_t machine, sp, pc, fp, status, id, since, reason, runs, started_at, waiter;
	uint32_t bytes;	      // that hold all of those
	uint32_t waited_word; // in a waiter
} GoLayout;

// False before the program's first goroutine, and for a Go that is too unlike those we know.
bool go_layout_find(struct interpreter *interpreter, GoLayout *layout);
