#include "classify/tasks.h"

#include "classify/library.h"

bool frame_runs_tasks(const Dict *dict, uint32_t index)
{
	const Frame *frame = dict_frame(dict, index);
	FrameName name = { dict_string(dict, frame->function), dict_string(dict, frame->file) };

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER))
		return false;
	each_language(traits)
		if (traits->runs_tasks && traits->runs_tasks(&name))
			return true;
	return false;
}
