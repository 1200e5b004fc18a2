// The profiles that a server answers from, a daemon's history or the files of `dwell view`, and how
// a request loads those that its client may see.
#pragma once
#include "capture/capture.h"
#include "http/request.h"
#include "incidents/watcher.h"

typedef struct {
	Store *store;		   // the history, or the first file
	Capture *capture;	   // NULL if this process captures nothing
	const GArray *files;	   // ViewedFile; NULL for a daemon, whose store grows
	struct SourceRoots *roots; // NULL if there are none
	Watcher *watcher;	   // NULL if it captures nothing

	GMutex lock;	       // for the rest; zeroes are a valid one
	int64_t others_cut_ns; // the last or next cut for a user without full rights
} ServedProfiles;

// A request, with the stores that it names.
typedef struct {
	Request *request;
	ServedProfiles *served;
	Store *store;	       // that of the file named by source=, or else the served one
	Store *baseline_store; // likewise by baseline=, or else NULL
} ProfileRequest;

// Takes source and baseline out of the request's parameters.
bool profile_request_init(ProfileRequest *asked, ServedProfiles *served, Request *request,
			  GError **err);

// A query for everything that the client may see.
Query *profile_request_query(const ProfileRequest *asked);
// Waits until the query's window is stored and for a turn to compute, and loads it.
Profile *profile_request_load(ProfileRequest *asked, const Query *query, GError **err);
// The two halves of that, for whoever loads several windows.
bool profile_request_await(ProfileRequest *asked, const Query *query, Span *window, GError **err);
Profile *profile_request_load_window(ProfileRequest *asked, const Query *query, Span window,
				     GError **err);
// Loads query->baseline. window is what the query itself covered.
bool profile_request_load_baseline(ProfileRequest *asked, Query *query, Span window, GError **err);
// As profile_request_load(), in store_each()'s pieces, so that a long window takes bounded memory.
bool profile_request_each(ProfileRequest *asked, const Query *query, StoreVisitor visit,
			  void *context, GError **err);
