// What someone wants to know. query/parameters.h fills one in from options or a URL.
#pragma once
#include "base/clock.h"
#include "model/profile.h"
#include "model/selector.h"

#define EVERYONE (-1)
#define PATH_STEP_DIGITS 4

typedef enum { ESTIMATE_WEIGHTS, ESTIMATE_CONSERVATIVE, ESTIMATE_AGGRESSIVE } Estimate;
typedef enum { DETAIL_AUTO, DETAIL_FULL, DETAIL_MINUTE, DETAIL_HOUR } Detail;
typedef enum { NORMALIZE_SECOND, NORMALIZE_TOTAL, NORMALIZE_NONE } Normalize;

extern const char *const estimate_names[];
extern const char *const normalize_names[];

typedef struct {
	int64_t now_ns; // what "10m" counts back from
	Metric metric;
	char metric_name[MAX_METRIC_BYTES + 1]; // "" if not asked for
	int64_t seconds_ns;			// the next so long; 0 if not asked for
	int64_t since_ns, until_ns;		// Unix time; -1 if not asked for
	Detail detail;
	Selector *selector;
	uint32_t pid; // kept out of the selector, because children can widen it
	bool children;
	char *waiting_on; // a pattern for the samples' fact of that name, or NULL
	int64_t viewer;	  // the uid whose threads alone may be seen, or EVERYONE

	// If not NULL, asked now and then while loading; false gives up.
	bool (*is_wanted)(const void *asker, GError **err);
	const void *asker;

	bool count_syscalls; // exactly, during seconds_ns
	bool without_runs;   // those that rollups store, which are most of their rows
	bool only_end;	     // without since, the window's last moment will do
	unsigned command;    // the FOR_ flag that its parameters were set with
	bool idle, bottom_up, slow, critical_path, lines;
	char *function, *module;
	char *path;	    // a node, as the web UI's links name it
	uint32_t rank;	    // a finding; 0 if not asked for
	GPtrArray *through; // names of functions, or NULL for any
	int64_t slot_ns;    // 0 if not asked for
	Estimate estimate;
	const struct Format *format; // NULL if not asked for
	bool no_idle;	// an export leaves out idle waits, which most formats otherwise hold
	bool keep_argv; // an export holds command-line arguments
	char *view; // what an exported page opens on, as in the fragment of the web UI's URL; or
		    // NULL
	uint32_t limit; // on rows; 0 for the report's default

	struct SourceRoots *roots; // borrowed; NULL if no source may be read
	bool are_roots_withheld;   // there are some, but not for this viewer
	bool plain, suggest;	   // what to ask of a model

	int64_t baseline_since_ns, baseline_until_ns; // -1 if not asked for
	Selector *baseline_selector;		      // NULL for the same threads
	Normalize normalize;
	bool has_normalize; // it was asked for
	bool contexts;	    // diff lists each one's change
	double fail_above;  // a share; negative if not asked for
	Profile *baseline;  // loaded by whoever loads the profile, and freed with the query
} Query;

// Which commands and routes take a parameter.
enum {
	FOR_RANK = 1 << 0,
	FOR_TREE = 1 << 1,
	FOR_TOP = 1 << 2,
	FOR_THREADS = 1 << 3,
	FOR_SYSCALLS = 1 << 4,
	FOR_EXPORT = 1 << 5,
	FOR_LABELS = 1 << 6,
	FOR_STUCK = 1 << 7,
	FOR_DIFF = 1 << 8,
	FOR_CPUS = 1 << 9,
	FOR_EXPLAIN = 1 << 10,
	FOR_SOURCE = 1 << 11,
	FOR_LSP = 1 << 12,
	FOR_ALL = (1 << 13) - 1, // that are about one window's samples
	FOR_INCIDENTS = 1 << 13,
	FOR_CODE = FOR_TOP | FOR_EXPLAIN | FOR_SOURCE,		   // the reports that show source
	FOR_CHAINS = FOR_RANK | FOR_STUCK | FOR_EXPLAIN | FOR_LSP, // and those that follow waits
};

Query *query_new(void);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

// Once the profile and any baseline are loaded: takes a file's default in place of wall if no
// metric was asked for, and refuses one that either side lacks, naming those that it has.
bool query_choose_metric(Query *query, Profile *profile, GError **err);

// Whether it names a time or a selection to compare with.
// Whether a ranking also takes in the delays of tasks, beside the threads' time.
bool query_adds_tasks(const Query *query);
bool query_names_baseline(const Query *query);
// The query for the other side, which borrows from this one. window is what this side covered. In
// the same source, a baseline that is not named is the time just before.
Query query_for_baseline(const Query *query, Span window, bool same_source);

// How far back from its end a window without since reaches, if not further than the longest.
int64_t query_default_length(const Query *query, int64_t longest_ns);
// The part of a recording that the query asks for.
bool query_window_in(const Query *query, Span recording, Span *window, GError **err);

// The selection in words, or NULL if it is everything. Caller frees.
char *query_selection(const Query *query);
