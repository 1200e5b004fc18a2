// What the commands that read a SOURCE have in common.
#pragma once
#include "classify/idle.h"
#include "cli/client.h"
#include "cli/source_setup.h"
#include "model/query.h"

#define SOURCE_HELP                                                                           \
	"SOURCE is a recording, a daemon's URL, or a file (- for standard input) of pprof,\n" \
	"`perf script` text or folded stacks. The default is $DWELL_URL, or else the local\n" \
	"daemon. The window is the whole file, or the daemon's last five minutes."

typedef struct {
	Options *options;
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

// Takes options, and adds those of the query. command is its FOR_ flag.
Question *question_new(Options *options, unsigned command);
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

// From any SOURCE, for reports that need two. query stands in for the question's own.
Profile *question_load(const Question *question, const char *source, const Query *query,
		       GError **err);

// The part of a recording that the query asks for.
Profile *load_recording(const char *path, const Query *query, GError **err);
