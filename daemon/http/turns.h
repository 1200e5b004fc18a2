// Shares the server's memory and CPUs among its clients. A place is the right to hold a large body
// or answer in memory, and each client has only so many. A turn is the right to compute.
// request.h has the calls with which a route takes them.
#pragma once
#include "base/intern.h"

typedef struct {
	int stop_fd; // becomes readable when the server is stopping

	GMutex lock; // for the rest
	GCond changed;
	int requests;			 // under way
	GHashTable *places;		 // ID(peer) to ID(how many it holds)
	int computing, others_computing; // the second, for users without full rights
} Turns;

void turns_init(Turns *turns);
void turns_clear(Turns *turns);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Turns, turns_clear)

// With 1 when a request begins, and -1 when its answer has been sent. Returns how many there are.
int turns_count_requests(Turns *turns, int change);
