// Stands in for the entries of a segment's dictionary that were lost to damage, so that the later
// ones keep their numbers and the samples that refer to any of them still count.
#pragma once
#include "model/dict.h"

#define MARKER_DAMAGED "[damaged]"

// How many entries of each kind a dictionary has.
typedef struct {
	uint32_t strings, modules, frames, stacks, threads;
} DictMark;

DictMark dict_mark(const Dict *dict);

// Adds blank entries up to the mark, and notes them in holes, an array of DictMark. False if the
// dictionary is past the mark, or the hole is larger than any that dwell could have written.
bool lost_entries_skip_to(Dict *dict, DictMark mark, GArray *holes);
// Names the blank entries, and adds one more of each kind for references beyond the end.
void lost_entries_fill(Dict *dict, const GArray *holes);
bool dict_has_lost_entries(const Dict *dict);
