// Source lines and inlined calls from DWARF.
#pragma once
#include "elf/units.h"
#include "model/language.h"

// One function's part in an address. The strings belong to it.
typedef struct {
	char *function; // NULL if unknown
	char *file;	// likewise
	uint32_t line;
	uint32_t start_line; // of its definition in that file; 0 if unknown
	Language language;
} SourcePlace;

// An array of SourcePlace that frees their strings.
GArray *places_new(void);

typedef struct Lines Lines;

// NULL if the image has no DWARF. Borrows image.
Lines *lines_new(const Image *image);
void lines_free(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

// The build id and path of the file that dwz moved shared entries to. False if there is none.
bool lines_wanted_supplement(Lines *lines, char **build_id, const char **path);
// Before the first lookup. Borrows image.
void lines_set_supplement(Lines *lines, const Image *image);

// Borrowed.
Units *lines_units(Lines *lines);

// Appends the function that holds address and then those inlined into it, outermost first.
void lines_find(Lines *lines, uint64_t address, GArray *places);
// The function that the source calls, for the last byte of a call; or NULL. Caller frees.
char *lines_callee(Lines *lines, uint64_t address);

// Gets the name of each inlined call, and an address of the function that it is in.
typedef void InlinedVisitor(void *context, const char *name, uint64_t host_address);
// Stops at the deadline, which is on the monotonic clock.
void lines_each_inlined(Lines *lines, InlinedVisitor *visit, void *context, int64_t deadline_ns);
