// What the commands that read a SOURCE have in common.
#pragma once
#include "classify/idle.h"
#include "cli/client.h"
#include "cli/source_setup.h"
#include "query/parameters.h"
#include "store/store.h"

typedef struct {
	Options *options;
	char *summary;
	unsigned command;
	const char *source, *idle_rules_path;
	const char *baseline; // another SOURCE, or NULL
	bool is_daemon;
	Credentials credentials;
	SourceSetup sources;
	GPtrArray *parameters; // names and values in turn, as a daemon takes them
	GStringChunk *texts;
	Query *query;
	IdleRules *idle_rules;
	GHashTable *stores; // the files that have been opened, by path
} Question;

// Its options are those of the query, and its help goes on to explain SOURCE. command is its FOR_
// flag.
Question *question_new(const char *name, const char *usage, const char *summary, unsigned command);
void question_free(Question *question);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Question, question_free)

bool question_parse(Question *question, int argc, char **argv, GError **err);
// For asking again: files are opened anew, and "10m" counts back from now.
bool question_move_on(Question *question, GError **err);
// Sets a parameter unless the user has.
void question_default(Question *question, const char *name, const char *value);
bool question_has(const Question *question, const char *name);

GBytes *question_ask_daemon(const Question *question, const char *path, GPtrArray *notes,
			    GError **err);

// From any SOURCE. query stands in for the question's own.
Profile *question_load(const Question *question, const char *source, const Query *query,
		       GError **err);

// The part of a recording that the query asks for.
Profile *load_recording(const char *path, const Query *query, GError **err);
// Borrowed. Each file is opened once, since both sides of a comparison can be in one, and a pipe
// can be read only once.
Store *question_open(const Question *question, const char *path, GError **err);
