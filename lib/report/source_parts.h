// Pieces of the reports that show source.
#pragma once
#include "report/parts.h"
#include "sourcecode/costs.h"
#include "sourcecode/map.h"

// The function or the path that the query names. If it is not there: 0, and a note that says so.
uint32_t named_node(const Tree *tree, Profile *profile, const Query *query);
// Adds a note on each file that does not fit, or on why there is no source at all.
void note_source(const SourceMap *map, Profile *profile, const Query *query);

// A frame, with `source` if its file was looked for, and `definition` if that has the function.
json_t *located_json(const Dict *dict, SourceMap *map, uint32_t frame);
// Adds own, total, the states of own, and total_states.
void json_set_costs(json_t *object, const CodeCost *cost);

// The file of that frame: its text, and the cost of its lines and functions at and below a node.
json_t *listing_json(const Tree *tree, SourceMap *map, uint32_t frame, uint32_t node);
// The entry of a listing's functions that it was made for.
const json_t *listing_subject(const json_t *listing);
// The entry of its lines with that number, or NULL.
const json_t *listing_line(const json_t *listing, int64_t number);
// Leaves only these lines, with the subject. `first` says where the text then begins.
void listing_crop(json_t *listing, int64_t first, int64_t last);
// Whether the text is there, with its lines where they were.
bool listing_fits(const json_t *listing);

// The text beside its costs, or without text the lines' numbers. marked is a line, or 0.
void listing_print_lines(Page *page, const json_t *report, const json_t *listing, int64_t marked);
// Those, with the subject's callers and callees.
void listing_print(Page *page, const json_t *report, const json_t *listing);

// For `top --lines`.
void lines_build(json_t *report, const Tree *tree, Profile *profile, const Query *query,
		 size_t limit);

// For `explain`.
void explain_print(Page *page, const json_t *report);

// For the web UI; it is no command.
extern const Report report_source;
