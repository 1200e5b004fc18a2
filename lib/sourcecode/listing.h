// A source file with the cost of each line and function in it.
#pragma once
#include "sourcecode/costs.h"
#include "sourcecode/map.h"

// A caller or a callee, once for each line with such a call.
typedef struct {
	FrameSource place;
	uint32_t call_line; // in the caller; 0 if unknown
	uint64_t cost;
} ListedCall;

typedef struct {
	FrameSource place;
	CodeCost cost;
	bool is_subject;	   // the listing was made for it
	GArray *callers, *callees; // ListedCall, costliest first
} ListedFunction;

typedef struct {
	uint32_t file;		  // a string: its path in the profile
	const SourceFile *source; // as source_map_find() gives it
	const char *text;	  // not terminated; NULL if there is none to show
	size_t length;
	uint32_t first;	   // the line that text begins with
	GArray *functions; // ListedFunction
	GArray *lines;	   // CodeCost, in order
} Listing;

// The file of that frame, with the costs at and below a node. Borrows from the map.
Listing *listing_new(const Tree *tree, SourceMap *map, uint32_t frame, uint32_t node);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

// Leaves only these lines, and of the functions only the subject. Text that does not fit goes.
void listing_crop(Listing *listing, const Dict *dict, uint32_t first, uint32_t last);
// To the subject's definition, or failing that to the stretch where it has cost.
void listing_crop_to_subject(Listing *listing, const Dict *dict);
