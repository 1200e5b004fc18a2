// The dictionary of an OTLP request. Each function gives an entry's index, and adds it if it is
// new.
#pragma once
#include "model/dict.h"

typedef struct OtlpTables OtlpTables;

// Borrows the dictionary, which must not grow meanwhile.
OtlpTables *otlp_tables_new(const Dict *dict);
// Frees them, and returns the packed dictionary.
GByteArray *otlp_tables_finish(OtlpTables *tables);

int32_t otlp_string(OtlpTables *tables, const char *text);
// With the text as its value, or else the number. 0 if it has neither.
int32_t otlp_attribute(OtlpTables *tables, const char *key, const char *text, int64_t number);
// With a list of texts as its value. Each call adds one.
int32_t otlp_list_attribute(OtlpTables *tables, const char *key, const GPtrArray *texts);
int32_t otlp_stack(OtlpTables *tables, uint32_t stack);
