#include "formats/gzip.h"

#include <zlib.h>

GBytes *gzip(const GByteArray *plain)
{
	enum { GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8 };
	z_stream stream = { .next_in = plain->data, .avail_in = plain->len };

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("zlib is out of memory");
	stream.avail_out = deflateBound(&stream, plain->len);
	void *packed = stream.next_out = g_malloc(stream.avail_out);
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return g_bytes_new_take(packed, stream.total_out);
}
