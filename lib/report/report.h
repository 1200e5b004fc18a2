// The table of reports. An analysis returns structs, json/ turns those into JSON and notes, and
// text/ draws from that JSON alone, so that a file and a remote daemon give the same.
#pragma once
#include "analysis/rank_result.h"
#include "report/json/builders.h"
#include "report/text/printers.h"

typedef struct {
	const char *name;
	const char *summary;
	unsigned command;	  // its FOR_ flag
	ReportBuilder *build;	  // NULL for report_incidents
	ReportPrinter *print;	  // NULL if only the web UI shows it
	uint32_t rows, text_rows; // the default limits
	Metric metric;		  // the default
	bool counts_syscalls;	  // a daemon attaches the syscall hooks for it
	bool is_instant; // it is about the window's last moment, and decides itself what to hide
	bool needs_baseline;
	bool adds_tasks; // to wall-clock time, if the query allows that
} Report;

extern const Report report_rank, report_tree, report_top, report_threads, report_syscalls,
	report_stuck, report_diff, report_labels, report_cpus, report_explain, report_source,
	report_incidents;

// Those that are commands. NULL-terminated.
extern const Report *const reports[];
const Report *report_find(const char *name);

json_t *report_build(const Report *report, Profile *profile, const Query *query);
// The same, and for report_explain also the digest that a model is asked about; else that is NULL.
json_t *report_build_with_digest(const Report *report, Profile *profile, const Query *query,
				 CodeDigest **digest);
// That of report_rank, for whoever has the result already.
json_t *report_of_ranking(Profile *profile, const Query *query, const RankResult *result);

void report_print(const Report *report, const json_t *json, Page *page);
