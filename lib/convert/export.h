// A selection as a file for another tool, or for another person.
#pragma once
#include "convert/format_table.h"

// The profile in the query's format. Chooses the query's metric, and fails if the profile lacks
// what is asked for. notes gets what a reader should know about the file.
GBytes *export_write(Profile *profile, Query *query, GPtrArray **notes, GError **err);
