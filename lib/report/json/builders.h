// Turns the results of analyses into JSON, and what a reader should know about them into notes.
#pragma once
#include "analysis/rank_result.h"
#include "analysis/verdict.h"
#include "report/json/values.h"
#include "sourcecode/code_digest.h"

// Runs a report's analysis and adds its fields. It may add notes to the profile.
typedef void ReportBuilder(json_t *report, Profile *profile, const Query *query, size_t limit);

ReportBuilder rank_build, explain_build, tree_build, top_build, threads_build, syscalls_build,
	stuck_build, diff_build, labels_build, cpus_build, source_build;

// The same for a result that is there already.
void rank_add(json_t *report, Profile *profile, const Query *query, const RankResult *result);
void explain_add(json_t *report, Profile *profile, const Query *query,
		 const Explanation *explanation);
// What a model said, to a finished report.
void explain_add_answers(json_t *report, const CodeDigest *digest);

// Pieces that they share.

// Adds a node's states, runs and latencies.
void json_set_node(json_t *object, const Tree *tree, const Node *node);
json_t *finding_json(const Ranking *ranking, const Finding *finding);
json_t *findings_json(const Ranking *ranking);
// null for a sample that is no wait.
json_t *waiting_on_json(const Dict *dict, const Sample *sample, WaitKind kind);
// Adds `chain` and `chain_end`. chain may be NULL.
void json_set_chain(json_t *object, const Dict *dict, const Chain *chain);

// Adds `verdict` and `all_clear` to a report that has its paths.
void rank_add_verdict(json_t *report, const Query *query, const RankResult *result);
// "gunicorn waits while python3 210 sleeps in ...", for a finding or a stuck thread.
void verdict_append_held(GString *line, const char *process, const json_t *waiting_on,
			 const json_t *victim);
#define NO_SUCH_WAIT "No wait was on \"%s\""
// "Nothing is STATE", or why that cannot be said. Returns whether it can.
bool verdict_append_quiet(GString *line, const Profile *profile, const BlindSpots *spots,
			  bool has_unclear, const char *state);

// Adds `baseline`, and notes on how the two sides are compared.
void baseline_add(json_t *report, Profile *profile, const Baseline *baseline);
// A sentence on the change of the total. Caller frees.
char *total_change_text(const json_t *report, const Comparison *comparison);

// A frame, with its `source` and its `definition`.
json_t *frame_source_json(const Dict *dict, const FrameSource *place);
json_t *listing_json(const Dict *dict, const Listing *listing);
// For `top --lines`: the costliest lines, or one function's.
void lines_add(json_t *report, const Tree *tree, Profile *profile, const Query *query,
	       size_t limit);
// For a query that find_named() finds nothing for.
void note_not_found(Profile *profile, const Query *query);
// On each file that does not fit, or on why there is no source at all.
void note_source(const SourceMap *map, Profile *profile, const Query *query);
