// protobuf-c's messages for g_autoptr, and the one encoding that it does not export.
#pragma once
#include <glib.h>
#include <protobuf-c/protobuf-c.h>

static inline void message_free(ProtobufCMessage *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, message_free)

// Messages of one type that follow each other read as one, with their repeated fields joined.
static inline void append_message(GByteArray *out, const ProtobufCMessage *message)
{
	guint at = out->len;

	g_byte_array_set_size(out, at + protobuf_c_message_get_packed_size(message));
	protobuf_c_message_pack(message, out->data + at);
}

// Appends a message of that type, with nothing but one item in a repeated field.
#define APPEND_ONE(out, type, field, item)         \
	do {                                       \
		typeof(item) *one[] = { &(item) }; \
		typeof(type) part = type;          \
		part.n_##field = 1;                \
		part.field = one;                  \
		append_message(out, &part.base);   \
	} while (0)

static inline void append_varint(GByteArray *out, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		g_byte_array_append(out, &(uint8_t){ number | 0x80 }, 1);
	g_byte_array_append(out, &(uint8_t){ number }, 1);
}
