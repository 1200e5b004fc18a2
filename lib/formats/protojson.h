// Protobuf's JSON mapping, for the messages of our own .proto files. Their fields can be strings,
// bools, doubles, 64-bit integers, enums and messages, and none may contain itself. Requests can
// also have uint32, and replies bytes.
#pragma once
#include "base/error.h"
#include "base/protobuf.h"

// Takes each field by its name in the .proto file or in camelCase, and refuses an unknown one that
// is set. Caller frees with message_free().
ProtobufCMessage *protojson_read(const ProtobufCMessageDescriptor *type, GBytes *text,
				 GError **err);

// Leaves out the fields that have their default. Strings must be UTF-8, and doubles finite.
GBytes *protojson_write(const ProtobufCMessage *message);
