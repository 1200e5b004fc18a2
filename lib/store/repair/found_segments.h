// What is left of a damaged file's segments, and what can be inferred of the rest.
#pragma once
#include "store/file/segment.h"
#include "store/repair/page_scan.h"

typedef struct {
	PackedChunk packed; // without its blobs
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
} FoundSegments;

bool found_segments_wants_row(const PageRow *row);
// Takes pages.
FoundSegments found_segments_find(Pages *pages);
void found_segments_clear(FoundSegments *all);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundSegments, found_segments_clear)

// With those of its blobs that are whole, and empty ones for the others.
PackedChunk found_segments_read(const FoundSegments *all, const FoundChunk *chunk);
