// dwell's own format. It has no reader here, since a recording opens as a Store.
#include "formats/format.h"

#include "store/excerpt.h"

static GBytes *write_recording(Profile *profile, const Query *query)
{
	return excerpt_write(profile);
}

const Format dwell_format = {
	.name = "dwell",
	.title = "Recording",
	.media_type = BINARY_MEDIA_TYPE,
	.extension = ".dwell",
	.write = write_recording,
	.is_binary = true,
	.is_private = true,
	.is_whole = true,
};
