// What of HotSpot's frames and code depends on the processor.
#pragma once
#include "runtime/hotspot/blob.h"

// The words of an interpreted frame, from its frame pointer.
enum {
	FRAME_CALLER_SP = -1,
	FRAME_METHOD = -3,
	FRAME_CACHE = MACHINE_IS_ARM64 ? -7 : -6,
	FRAME_BYTECODE = MACHINE_IS_ARM64 ? -9 : -8,
	FRAME_MONITORS = MACHINE_IS_ARM64 ? -10 : -9, // the last of its fixed ones
};

// The interpreter's registers: the bytecode at hand, which it stores only for calls; and while it
// enters a method, the caller's sp and where the return address may be.
#define REG_BYTECODE (MACHINE_IS_ARM64 ? 22 : 13)
#define REG_CALLER_SP(version) (MACHINE_IS_ARM64 && (version) >= 20 ? 19 : 13)
#define REG_ENTRY_RETURN (MACHINE_IS_ARM64 ? REG_RETURN : 0)

// How much of a compiled frame is there.
typedef struct {
	uint32_t bytes;		 // up to the caller's sp
	bool has_saved_fp;	 // or else that is still in its register
	bool has_return_address; // or else that is, on arm64
} PartialFrame;

// For a thread that was about to run code, at pc in the blob.
PartialFrame hotspot_leaf_frame(const Blob *blob, uint64_t pc, Bytes code);
// Whether the 8 bytes that come before an address end in a call.
bool hotspot_follows_call(uint64_t bytes);
