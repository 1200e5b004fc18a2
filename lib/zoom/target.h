// The process that is zoomed into: its files, and the function that a name stands for. Workers do
// all the reading.
#pragma once
#include "elf/symbolizer.h"
#include "zoom/plan.h"

// Stands before each of the choices in an error's message, so that a terminal can list them.
#define CHOICE_MARK " | "

typedef struct Target Target;

// open_debug and context are as for symbolizer_new().
Target *target_open(uint32_t pid, OpenDebug *open_debug, void *context, GError **err);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

typedef struct {
	Binary *binary; // borrowed from the target
	uint64_t offset;
} FileOffset;

// Takes a name as people type it, or FILE+0xOFFSET. Otherwise err lists the choices.
bool target_find(Target *target, const char *typed, FileOffset *place, GError **err);
Plan *target_plan(Target *target, FileOffset place, GError **err);

// False for an address outside the files that were mapped when the target was opened.
bool target_locate(const Target *target, uint64_t address, FileOffset *place);

// The strings are borrowed from the target. file is "" if unknown.
typedef struct {
	const char *function, *module, *file;
	uint32_t line;
} NamedPlace;

// The function that is there, and the line in it, not in what is inlined there.
NamedPlace target_name(Target *target, FileOffset place);
