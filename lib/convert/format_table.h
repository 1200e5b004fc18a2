// All the formats. This folder lies above the reports, since a web page is one of them.
#pragma once
#include "formats/format.h"

// NULL-terminated.
extern const Format *const formats[];

// The query's, or else the default.
const Format *format_of(const Query *query);
// Among those that can be written.
const Format *format_parse(const char *name, GError **err);

// Lists such as "a, b or c", which are never freed.
const char *formats_writable_text(void);
const char *formats_whole_text(const char *conjunction);
// Their descriptions.
const char *formats_readable_text(void);
