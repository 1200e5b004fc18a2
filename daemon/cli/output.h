// Prints reports and files, and says so if that fails.
#pragma once
#include "report/report.h"

#include <stdio.h>

// With colour and the terminal's width if out is one.
Page output_page(FILE *out, GString *text);
bool output_report(FILE *out, const Report *report, const json_t *json, GError **err);
bool output_json(const json_t *json, GError **err);
// To standard output if out is NULL. If is_private, only its owner can read the file afterwards.
bool output_bytes(FILE *out, GBytes *bytes, bool is_private, GError **err);
