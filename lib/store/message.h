// Protobuf messages, compressed with zstd.
#pragma once
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

GBytes *message_pack(const ProtobufCMessage *message);
ProtobufCMessage *message_unpack(GBytes *bytes, const ProtobufCMessageDescriptor *type,
				 GError **err);

static inline void message_free(ProtobufCMessage *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, message_free)
