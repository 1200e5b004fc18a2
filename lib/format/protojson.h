// Protobuf's JSON mapping, for the messages of our own .proto files. Their fields can be strings,
// bools, doubles, 64-bit integers, enums and messages, and none may contain itself.
#pragma once
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

static inline void message_free(ProtobufCMessage *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, message_free)

// Takes each field by its name in the .proto file or in camelCase, and skips unknown ones.
// Caller frees with message_free().
ProtobufCMessage *protojson_read(const ProtobufCMessageDescriptor *type, GBytes *text,
				 GError **err);

// Leaves out the fields that have their default. Strings must be UTF-8, and doubles finite.
GBytes *protojson_write(const ProtobufCMessage *message);
