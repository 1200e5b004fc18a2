// Reads a Query from names and values. A command's options and a URL's parameters are the same.
#pragma once
#include "model/query.h"

typedef struct {
	const char *name;
	const char *value_name; // NULL for a switch
	const char *help;	// see parameter_help()
	unsigned commands;
	bool (*set)(Query *query, void *field, const char *value, GError **err);
	size_t offset; // of the field, for a setter that serves several
} Parameter;

// Ends with a NULL name.
extern const Parameter query_parameters[];
const char *parameter_help(const Parameter *parameter);

// command is one FOR_ flag. The error starts with the parameter's name.
bool query_set(Query *query, unsigned command, const char *name, const char *value, GError **err);
bool query_takes(unsigned command, const char *name);
// Finds parameters that contradict each other.
bool query_check(const Query *query, GError **err);
