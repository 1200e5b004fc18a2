// What capture knows of a wait besides its sample. It serves to judge the wait, and is not stored.
#pragma once
#include "abi/waited.h"
#include "model/profile.h"

// The members are those of struct waited.
typedef struct {
	uint64_t id, owed_id, upstream_id;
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
	struct limit memory; // the memory.high that its cgroup had all but reached, or zeroes
} WaitEvidence;

#define MAX_HELD_LOCKS 2

// What one look at a process has found of a parked task. Those of one look stand together.
typedef struct {
	Sample sample; // for the time until the next look
	int64_t look_ns;
	float tasks;		       // that it stands for, where only a part was read
	bool is_followed;	       // from look to look, so that its times say something
	bool has_client;	       // it is known which client it serves
	bool has_listener;	       // its process has
	uint64_t id, awaited;	       // the second is another task's id, or 0
	uint64_t lock;		       // an address within the one that it may wait for
	uint64_t held[MAX_HELD_LOCKS]; // and of those that it holds
	int64_t since_ns;	       // when it was first seen in this wait
	int64_t born_ns;	       // and at all; 0 if it was there before that
	int64_t owed_ns;   // of its client's unanswered request, or the process's oldest; or 0
	bool owes_itself;  // that request is from its own process
	SocketFacts facts; // of the socket that it waits on
} TaskEvidence;
