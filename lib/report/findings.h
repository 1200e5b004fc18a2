// The entries of a ranking, for rank and diff.
#pragma once
#include "analysis/rank.h"
#include "report/parts.h"

#define Z_95 1.96

// The tree's findings with their causes. ranks, if not NULL, is filled as by rank_findings().
json_t *findings_json(const Tree *tree, size_t limit, size_t *count, uint32_t *ranks);
// Only the last of those that rank_findings() has given.
json_t *last_finding_json(const Tree *tree, const GArray *findings, const uint32_t *ranks);
// Those of rank_paths(), which have neither errors nor causes.
json_t *paths_json(const Tree *tree, const GArray *findings);

// sign goes before its share: "", "+" or "-".
void finding_print(Page *page, const json_t *report, const json_t *path, const char *sign);

// For the parts of the text.
#define FINDING_INDENT 4
#define LABEL_WIDTH 6
void finding_print_label(Page *page, const char *label);
void finding_print_causes(Page *page, const json_t *path);
void finding_print_slow_runs(Page *page, const json_t *path);
