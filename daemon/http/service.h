// What requests share, and how a query gets its data from a running capture.
#pragma once
#include "capture/capture.h"
#include "http/access.h"

#define DEFAULT_WINDOW_NS (5 * MINUTE)

typedef struct Meters Meters;
typedef struct Pusher Pusher;

// One of the files that `dwell view` serves.
typedef struct {
	char *name;
	const char *path;
	Store *store;
	bool has_times;
} ServedFile;

typedef struct {
	Capture *capture;	       // NULL if this process captures nothing
	const CaptureOptions *options; // likewise
	const Sink *sink;
	const GArray *files;	   // ServedFile; NULL for a daemon
	Meters *meters;		   // NULL for a recording
	Pusher *pusher;		   // NULL if there is nowhere to push
	struct SourceRoots *roots; // NULL if there are none
	const struct Model *model; // likewise
	Access access;
	bool is_recording; // the store is one, and does not grow
	bool accepts;	   // chunks from other hosts
	int stop_fd;	   // becomes readable when the daemon is stopping

	GMutex lock; // for the rest
	GCond changed;
	int requests;			 // under way
	GHashTable *places;		 // ID(peer) to ID(how many it holds)
	int computing, others_computing; // the second, for users without full rights
	int64_t others_cut_ns;		 // the last or next cut for a user without full rights
} Service;

// False once capture has stalled.
bool service_is_healthy(const Service *service);

// With 1 when a request begins, and -1 when its answer has been sent.
void service_count_request(Service *service, int change);

// A place is the right to hold a large body or answer in memory, and each client has only so many.
// Waits for one, and gives up when the client at client_fd goes away.
bool service_take_place(Service *service, const Peer *peer, int client_fd, GError **err);
void service_free_place(Service *service, const Peer *peer);

// For a daemon. Waits out the query's seconds, if any, and until its window is stored.
// Gives up likewise.
bool service_window(Service *service, const Query *query, int client_fd, Span *window,
		    GError **err);

// Around loading and analysing, which take memory and a CPU each. Waits for a turn, and gives up
// likewise.
bool service_begin_computing(Service *service, const Peer *peer, int client_fd, GError **err);
void service_end_computing(Service *service, const Peer *peer);
// Fails once the client has gone, or the daemon is stopping.
bool service_has_client(const Service *service, int client_fd, GError **err);
