// What the daemon can ask of a worker that parses binaries. Types are GVariant's.
#pragma once
#include <glib.h>

typedef enum {
	// (id, use DWARF) and the file -> (error, build id)
	OBJECT_OPEN,
	// id -> ()
	OBJECT_CLOSE,
	// id -> (build id, link) of the separate file that would help
	OBJECT_WANTED,
	// id and that file -> error
	OBJECT_ADD_DEBUG,
	// (id, offset) -> (start and end of the offsets that share the answer, the bytes of a Rule
	// or none)
	OBJECT_RULE,
	// (id, offsets) -> (PlaceRows, their texts)
	OBJECT_PLACES,
	// (id, offset of mapped code) -> the bytes of a python_layout, or none
	OBJECT_PYTHON,
	// (id, name, whether to look for inlined copies) -> as answer_find()
	OBJECT_FIND,
	// (id, offset) -> as answer_plan()
	OBJECT_PLAN,
} ObjectOp;

// Only the worker of this role can answer OBJECT_PLAN.
#define ZOOM_ROLE "zoom"

// An offset has a row for its function, and then one for each call that is inlined there. Flat,
// since nested variants cost more to make and to check than the names do to find.
typedef struct {
	guint64 start;		// of the function
	guint32 index;		// among the offsets
	guint32 function, file; // where they begin in the texts
	guint32 line, start_line, unused;
} PlaceRow;

#define PLACE_ROW_TYPE "(tuuuuuu)"

// Gives up every privilege, then serves until the daemon goes away.
G_GNUC_NORETURN void object_service_main(void);
