// Reports. Each is built as JSON, and its text is drawn from that JSON alone, so that a file and
// a daemon give the same.
#pragma once
#include "model/query.h"
#include "report/short_names.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct {
	GString *text;
	bool colour;
	int width;
	ShortNames *names; // or NULL
} Page;

typedef struct {
	const char *name;
	const char *summary;
	unsigned user;		  // its FOR_ flag
	uint32_t rows, text_rows; // the default limits
	Metric metric;		  // the default
	bool counts_syscalls;	  // a daemon attaches the syscall hooks for it
	bool is_instant; // it is about the window's last moment, and decides itself what to hide
	bool needs_baseline;
	// Adds the report's own fields. It may add notes to the profile.
	void (*build)(json_t *report, Profile *profile, const Query *query, size_t limit);
	// The JSON may come from another host, so this copes with any.
	void (*print)(Page *page, const json_t *report);
} Report;

extern const Report report_rank, report_tree, report_top, report_threads, report_syscalls,
	report_stuck, report_diff, report_labels, report_cpus, report_explain;

// NULL-terminated.
extern const Report *const reports[];
const Report *report_find(const char *name);

json_t *report_build(const Report *report, Profile *profile, const Query *query);
void report_print(const Report *report, const json_t *json, Page *page);

// The profile in the query's format. notes gets what a reader should know about it.
GBytes *report_export(Profile *profile, const Query *query, GPtrArray **notes);
