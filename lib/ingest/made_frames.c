#include "ingest/made_frames.h"

#define MAX_FRAME_BYTES (1 << 24)

static uint64_t place_of(const struct made_frame *frame)
{
	return frame->sp ?: frame->caller_sp;
}

// The first whose place is not below this one.
static const struct made_frame *first_from(const struct made_frames *made, uint64_t place)
{
	size_t low = 0, high = made->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		if (place_of(&made->frames[middle]) < place)
			low = middle + 1;
		else
			high = middle;
	}
	return &made->frames[low];
}

// Several can have one place: on arm64, a function that has no frame yet and its caller.
static bool is_at(const struct made_frames *made, const struct made_frame *frame, uint64_t place)
{
	return frame < made->frames + made->count && place_of(frame) == place;
}

const struct made_frame *made_frame_at(const struct made_frames *made, uint64_t pc, uint64_t sp)
{
	const struct made_frame *first = first_from(made, sp);

	for (const struct made_frame *frame = first; is_at(made, frame, sp); frame++)
		if (frame->sp && frame->pc - pc <= 1)
			return frame;
	for (size_t i = first - made->frames; MACHINE_IS_ARM64 && i--;)
		if (made->frames[i].sp && made->frames[i].pc == pc + 1)
			return &made->frames[i];
	return NULL;
}

const struct made_frame *made_frame_below(const struct made_frames *made, uint64_t caller_sp)
{
	for (const struct made_frame *frame = first_from(made, caller_sp);
	     is_at(made, frame, caller_sp); frame++)
		if (!frame->sp)
			return frame;
	return NULL;
}

bool made_frame_rule(const struct made_frame *frame, uint64_t sp, Rule *rule)
{
	if (!frame || !frame->caller_sp)
		return false;
	uint64_t bytes = frame->caller_sp - (frame->is_sized ? frame->sp : sp);
	if (bytes > MAX_FRAME_BYTES)
		return false;
	*rule = rule_plain(REG_SP, (int)bytes);
	rule->saved[0] = frame->return_at < REG_COUNT ?
				 (Saved){ 0, REG_PC, frame->return_at } :
				 (Saved){ (int32_t)(frame->return_at - frame->caller_sp), REG_PC,
					  REG_CFA, true };
	if (frame->fp_at)
		rule->saved[rule->saved_count++] = (Saved){
			(int32_t)(frame->fp_at - frame->caller_sp), REG_FP, REG_CFA, true
		};
	return true;
}
