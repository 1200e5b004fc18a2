// protobuf-c's messages for g_autoptr, and the one encoding that it does not export.
#pragma once
#include <glib.h>
#include <protobuf-c/protobuf-c.h>

static inline void message_free(ProtobufCMessage *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, message_free)

static inline void append_varint(GByteArray *out, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		g_byte_array_append(out, &(uint8_t){ number | 0x80 }, 1);
	g_byte_array_append(out, &(uint8_t){ number }, 1);
}
