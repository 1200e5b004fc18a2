#include "runtime/v8/v8.h"

const Runtime v8_runtime = {
	.language = LANGUAGE_JAVASCRIPT,
	.detect = v8_detect,
	.unnamed_frame = "[javascript]",
	.open = v8_open,
	.close = v8_close,
	.describe = v8_describe,
	.read_frames = v8_read_frames,
	.traits = &javascript_traits,
	.notes = &v8_notes,
};
