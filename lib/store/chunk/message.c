#include "store/chunk/message.h"

#include <zstd.h>

#define MAX_MESSAGE_BYTES (256u << 20)
// zstd has one code for the bytes of a block, and columns differ. So a long one ends its block.
#define LONG_FIELD_BYTES 512

typedef struct {
	ProtobufCBuffer base;
	GByteArray *plain, *packed;
	ZSTD_CCtx *context;
} Packing;

static void compress(Packing *packing, ZSTD_EndDirective how)
{
	ZSTD_inBuffer in = { packing->plain->data, packing->plain->len };
	size_t left;

	do {
		ZSTD_outBuffer out = { .pos = packing->packed->len };
		out.size = out.pos + ZSTD_compressBound(in.size - in.pos);
		out.dst = g_byte_array_set_size(packing->packed, out.size)->data;
		left = ZSTD_compressStream2(packing->context, &out, &in, how);
		if (ZSTD_isError(left)) // Only memory can be short.
			g_error("zstd: %s", ZSTD_getErrorName(left));
		g_byte_array_set_size(packing->packed, out.pos);
	} while (left);
	g_byte_array_set_size(packing->plain, 0);
}

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes)
{
	Packing *packing = (Packing *)buffer;

	g_byte_array_append(packing->plain, bytes, length);
	if (length >= LONG_FIELD_BYTES)
		compress(packing, ZSTD_e_flush);
}

GBytes *message_pack(const ProtobufCMessage *message)
{
	Packing packing = { { append }, g_byte_array_new(), g_byte_array_new(), ZSTD_createCCtx() };

	ZSTD_CCtx_setParameter(packing.context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(packing.context, protobuf_c_message_get_packed_size(message));
	protobuf_c_message_pack_to_buffer(message, &packing.base);
	compress(&packing, ZSTD_e_end);
	ZSTD_freeCCtx(packing.context);
	g_byte_array_unref(packing.plain);
	return g_byte_array_free_to_bytes(packing.packed);
}

static GBytes *decompress(GBytes *bytes, GError **err)
{
	size_t length;
	const void *packed = g_bytes_get_data(bytes, &length);
	unsigned long long size = ZSTD_getFrameContentSize(packed, length);
	if (size > MAX_MESSAGE_BYTES)
		return fail_null(err, ERROR_FAILED, "its header is unreadable");

	g_autofree uint8_t *plain = g_malloc(size + 1);
	size_t got = ZSTD_decompress(plain, size, packed, length);
	if (ZSTD_isError(got))
		return fail_null(err, ERROR_FAILED, "%s", ZSTD_getErrorName(got));
	return g_bytes_new_take(g_steal_pointer(&plain), got);
}

bool message_is_whole(GBytes *bytes)
{
	g_autoptr(GBytes) plain = decompress(bytes, NULL);
	return plain;
}

ProtobufCMessage *message_unpack(GBytes *bytes, const ProtobufCMessageDescriptor *type,
				 GError **err)
{
	g_autoptr(GBytes) plain = decompress(bytes, err);
	if (!plain)
		return NULL;

	return protobuf_c_message_unpack(type, NULL, g_bytes_get_size(plain), g_bytes_get_data(plain, NULL)) ?:
		       fail_null(err, ERROR_FAILED, "it is not valid protobuf");
}
