#include "runtime/hotspot/hotspot.h"

const Runtime hotspot_runtime = {
	.language = LANGUAGE_JVM,
	.detect = hotspot_detect,
	.unnamed_frame = "[java]",
	.open = hotspot_open,
	.close = hotspot_close,
	.describe = hotspot_describe,
	.read_frames = hotspot_read_frames,
	.lacks_frame_pointers = true,
	.find_lock = hotspot_find_lock,
	.traits = &jvm_traits,
	.notes = &hotspot_notes,
};
