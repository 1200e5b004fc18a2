// The way from the kernel to the store. Each stage is a thread, so that none waits for a slower
// one until the queue between them is full; then the kernel drops events, and counts them.
//
//     ring reader -> enricher -> ingest -> naming and store
#pragma once
#include "capture/options.h"
#include "store/store.h"

typedef struct Capture Capture;

typedef struct {
	Store *store;
	// If not NULL, sees each record before it is unwound.
	void (*tap)(const struct record *record);
	// If not NULL, sees each chunk, stored or not, before requests can.
	void (*on_chunk)(void *context, const Profile *chunk);
	void *context;
} Sink;

// Returns once every thread in scope is accounted for. Borrows options and what sink refers to.
Capture *capture_start(const CaptureOptions *options, const Sink *sink, GError **err);
// Stores all that has been captured. Fails if any chunk could not be stored.
bool capture_stop(Capture *capture, GError **err);

// Any thread may call the rest.

// Makes now the edge of a chunk, so that a window can start or end here with exact totals.
bool capture_cut(Capture *capture, int64_t *monotonic_ns, GError **err);
// Waits until everything up to a cut is in the store.
bool capture_await(Capture *capture, int64_t monotonic_ns, GError **err);

// Takes effect at the next cut. Each start needs its stop.
void capture_count_syscalls(Capture *capture, bool start);

typedef struct {
	ResumeHook resume_hook;
	bool is_counting, has_kernel_names;
	int64_t started_ns, stored_ns; // monotonic
	uint64_t samples, lost[LOSS_COUNT];
	bool store_is_failing;
} CaptureStatus;

CaptureStatus capture_status(Capture *capture);
