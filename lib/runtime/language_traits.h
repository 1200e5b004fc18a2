// What reports know of one language: its names and files, which code is its library's, and where it
// waits. classify/ applies these, to recordings and to other tools' files alike. Every member is
// optional. Patterns are as for text_matches_glob().
#pragma once
#include "model/language.h"
#include "model/wait.h"

#include <stdbool.h>

typedef struct {
	const char *function, *file;
	bool may_be_jitted;
} FrameName;

// A name that anyone might give a function counts only in the modules or source files that it is
// known from, its homes.
typedef struct {
	WaitKind kind;
	const char *functions, *homes;
	bool is_innermost; // it counts only as the last of the script's frames
} WaitSign;

typedef struct {
	Language language;

	// For frames that do not say their language.
	const char *endings;			// of its source files
	bool (*has_name)(const char *function); // that only this language's tools write

	// The files that its runtime is in: shared libraries by their stems, and programs.
	const char *libraries, *programs;
	// Like one of those programs, such a library counts as the user's while no script shows.
	bool library_is_interpreter;
	// For explain: what to call code in those files, and in these functions.
	const char *runtime_name, *runtime_functions;

	// Whether a frame is its library's, if it is in this language.
	bool (*is_library)(const FrameName *name);
	// These two go by names and paths that mean the same in any frame.
	bool (*is_surely_library)(const FrameName *name);
	bool (*is_dependency)(const FrameName *name); // where a package manager puts it
	// The path of a function's source, where its frame gives only a file's name or "". NULL if
	// it cannot be one of this language's. Caller frees.
	char *(*source_path)(const char *function, const char *given);

	// Its locks, sleeps, conditions and waits for the network. Ends with an empty one.
	const WaitSign *waits;
	// The same for its parked tasks. The first that fits decides.
	const WaitSign *task_waits;
	// Whether its runtime calls this function only to wait for the interpreter's lock. script
	// is the innermost of the script's frames, with empty names if there is none.
	bool (*waits_for_gil)(const char *function, const FrameName *script);
	// What the threads that collect garbage for the others run.
	const char *collector_functions;
	// Lines for the three places that classify/idle.rules keeps for them.
	const char *fact_rules, *busy_rules, *idle_rules;
	// Whether a thread with this frame runs tasks, whose waits are not that thread's.
	bool (*runs_tasks)(const FrameName *name);
} LanguageTraits;

// The sentences for the weaknesses of a runtime's frames. The last two follow a share, "12%".
typedef struct {
	const char *unnamed_code;
	const char *unknown_version;
	const char *too_deep, *partial;
} RuntimeNotes;
