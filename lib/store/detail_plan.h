// Chooses, for each stretch of a window, between full detail and its rollups.
#pragma once
#include "store/file/segment.h"
#include "store/store.h"

typedef struct {
	Db *db; // a reference
	Segment segment;
	bool has_finer;	   // there is more detail than was chosen
	int64_t rolled_ns; // if not 0, another choice is its rollup up to this time
} ChosenSegment;

// An array of ChosenSegment, oldest first. rows gets about how many they hold of the window.
GArray *plan_window(Store *store, Span window, Detail detail, double *rows, GError **err);
