// Shared by the two halves of the reader of pprof: pprof_values.c makes a metric of each sample
// type, and pprof_read.c reads the stacks and samples.
#pragma once
#include "formats/readers.h"

#include "pprof.pb-c.h"

#define NO_COLUMN SIZE_MAX

typedef struct {
	MetricInfo metric;
	uint64_t factor; // 0 for a column that is left out
	size_t counter;	 // the column that says how many samples a value stands for
} ValueColumn;

typedef struct {
	Import *import;
	const Pprof__Profile *in;
	uint32_t *strings, *names; // for each of its strings: as it is, and as a function's name
	GHashTable *functions, *mappings, *locations; // by id
	ValueColumn columns[MAX_METRICS];
	bool has_bad_string;
	uint32_t other_label;
} PprofReader;

static inline uint32_t string_of(PprofReader *reader, int64_t index)
{
	if ((uint64_t)index >= reader->in->n_string_table)
		return reader->has_bad_string = true, 0;
	if (!reader->strings[index])
		reader->strings[index] = import_text(reader->import,
						     reader->in->string_table[index]);
	return reader->strings[index];
}

static inline const char *text_of(PprofReader *reader, int64_t index)
{
	return dict_string(reader->import->profile->dict, string_of(reader, index));
}

static inline int find_name(const char *const *names, int count, const char *name)
{
	while (count-- && strcmp(names[count], name) != 0)
		continue;
	return count;
}

// Fills in the reader's columns, and lists their metrics in the profile.
bool pprof_list_metrics(PprofReader *reader, GError **err);
// The kind of a sample that counts towards the metric, or -1 if its labels do not tell.
int pprof_kind_of(PprofReader *reader, const Pprof__Sample *sample, Metric metric);
// One of the unit is factor of the result.
const char *pprof_base_unit(const char *unit, uint64_t *factor);
