// Has readers describe the code objects of interpreters' frames, and puts each into the stream
// once. For one thread only.
#pragma once
#include "runtime/hooks.h"
#include "runtime/memory_readers.h"

typedef struct CodeSender CodeSender;

// Borrows both.
CodeSender *code_sender_new(Readers *readers, const RuntimeHooks *hooks);
void code_sender_free(CodeSender *sender);

typedef struct {
	ReadFrom from;
	int64_t time_ns;     // at which the frames were seen
	uint32_t parent_pid; // if the process has been forked
	bool in_parents_memory;
} CodeRequest;

// First each frame, and then the request as a whole.
void code_sender_want(CodeSender *sender, const CodeRequest *request,
		      const struct heap_frame *frame);
void code_sender_send(CodeSender *sender, const CodeRequest *request);
