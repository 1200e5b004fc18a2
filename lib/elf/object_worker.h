// What the daemon can ask of a worker that parses binaries. Types are GVariant's.
#pragma once
#include "base/worker.h"
#include "elf/object.h"

typedef enum {
	// (id, use DWARF) and the file -> (error, build id)
	OBJECT_OPEN,
	// id -> ()
	OBJECT_CLOSE,
	// id -> (build id, link) of the separate file that would help
	OBJECT_WANTED,
	// id and that file -> error
	OBJECT_ADD_DEBUG,
	// (id, offsets) -> (why the file gives less detail than it has, and for one of the offsets
	// that lacks its split file: that offset, the directory of its build, and the file's name)
	OBJECT_MISSING,
	// (id, that offset) and that file -> error
	OBJECT_ADD_SPLIT,
	// (id, offset) -> (start and end of the offsets that share the answer, the bytes of a Rule
	// or none)
	OBJECT_RULE,
	// (id, offset) -> a Landing
	OBJECT_LANDING,
	// the code from a thread's pc on, which is in no file -> the bytes of a Leaf
	OBJECT_LEAF,
	// (id, offsets) -> as place_rows_pack()
	OBJECT_PLACES,
	// (id, offset in merged code, that of its caller) -> the same, or no rows
	OBJECT_CALLED_PLACES,
	// From here on, those that a role adds.
	OBJECT_OPS,
} ObjectOp;

// Gives up every privilege, then serves until the daemon goes away. more are the role's own
// handlers.
G_GNUC_NORETURN void object_worker_main(OpenCodeTable *open_table, const Handler *more,
					size_t count);
// For those: the object that OBJECT_OPEN gave that id.
Object *worker_object(uint64_t id);
