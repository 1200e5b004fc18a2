// Draws each report's text from its JSON. That may come from another host, so these cope with any.
#pragma once
#include "report/text/page.h"

typedef void ReportPrinter(Page *page, const json_t *report);

ReportPrinter rank_print, explain_print, tree_print, top_print, threads_print, syscalls_print,
	stuck_print, diff_print, labels_print, cpus_print, zoom_print, incidents_print;

// Pieces that they share.

// The window and the selection, and if asked for the total.
void heading_print(Page *page, const json_t *report, bool with_total);
// "FROM to TO (LENGTH)".
void append_window(GString *line, const json_t *window);
// From an RFC 3339 instant, as g_date_time_format() does. Caller frees.
char *local_time_text(const char *instant, const char *format);
// That the window of rank's report holds some.
void incidents_print_mention(Page *page, const json_t *rank);
void quality_print(Page *page, const json_t *quality);
void notes_print(Page *page, const json_t *quality);
void baseline_print(Page *page, const json_t *report);

// sign goes before its share: "", "+" or "-".
void finding_print(Page *page, const json_t *report, const json_t *path, const char *sign);
#define FINDING_INDENT 4
#define FINDING_LABEL_WIDTH 6
void finding_print_label(Page *page, const char *label);
void finding_print_causes(Page *page, const json_t *path);
// Of a finding or a stuck thread.
void chain_print(Page *page, const json_t *victim);
void finding_print_slow_runs(Page *page, const json_t *path);

// The text beside its costs, or without text the lines' numbers. marked is a line, or 0.
void listing_print_lines(Page *page, const json_t *report, const json_t *listing, int64_t marked);
// Those, with the subject's callers and callees.
void listing_print(Page *page, const json_t *report, const json_t *listing);
