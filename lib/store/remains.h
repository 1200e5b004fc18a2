// What is left of a damaged file's segments, and what can be inferred of the rest.
#pragma once
#include "store/pages.h"
#include "store/segment.h"

typedef struct {
	Packed packed; // without its blobs
	const PageRow *row;
	bool has_dictionary, has_data; // that pass their checksums
} FoundChunk;

typedef enum {
	KNOWN_BY_NOTHING,
	KNOWN_BY_GUESS,
	KNOWN_BY_CHUNKS, // its row is lost, but a chunk describes it
	KNOWN_BY_ROW,
} Knowledge;

typedef struct {
	Segment segment;
	Knowledge knowledge;
	GArray *chunks; // FoundChunk, in order; one without a row stands for missing time
} FoundSegment;

typedef struct {
	Pages *pages;
	GArray *rows;
	GPtrArray *segments; // FoundSegment, by id
} Remains;

bool remains_wants_row(const PageRow *row);
// Takes pages.
Remains remains_find(Pages *pages);
void remains_clear(Remains *remains);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Remains, remains_clear)

// With those of its blobs that are whole, and empty ones for the others.
Packed remains_read(const Remains *remains, const FoundChunk *chunk);
