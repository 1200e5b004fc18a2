#include "ingest/stream.h"

void *record_new(int type, int64_t time_ns, size_t size, size_t extra)
{
	size_t total = (size + extra + 7) & ~(size_t)7;
	struct record *record = g_malloc0(total);

	*record = (struct record){ .type = type, .size = total, .time_ns = time_ns };
	return record;
}

void record_free(struct record *record)
{
	if (record->type == RECORD_MAP)
		g_clear_pointer(&((struct map_record *)record)->binary, binary_unref);
	g_free(record);
}
