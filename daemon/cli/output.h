#pragma once
#include "report/report.h"

#include <stdio.h>

// With colour and the terminal's width if out is one.
Page output_page(FILE *out, GString *text);
bool output_report(FILE *out, const Report *report, const json_t *json, GError **err);
bool output_json(const json_t *json, GError **err);
// To standard output if path is NULL or "-". An existing file is replaced only by a whole one.
bool output_bytes(const char *path, GBytes *bytes, int mode, GError **err);
