// What capture knows of a wait besides its sample. It serves to judge the wait, and is not stored.
#pragma once
#include "abi/waited.h"

#include <stdbool.h>
#include <stdint.h>

// The members are those of struct waited.
typedef struct {
	uint64_t id, owed_id;
	int64_t asked_ns, owed_ns;
	uint32_t service, own_service;
	uint32_t holder_pid;
	uint32_t flags; // waited_flags
} SocketFacts;

typedef struct {
	uint32_t sample; // a blocked one
	bool was_idle;	 // as the kernel side knew its site
	bool has_facts;
	uint64_t site;	  // the kernel's key for the place where the thread waited
	int64_t start_ns; // of the whole wait
	int64_t end_ns;	  // of its blocked part, or of what has been seen of that
	SocketFacts facts;
} WaitEvidence;
