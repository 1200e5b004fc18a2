// Protobuf messages, compressed with zstd.
#pragma once
#include "base/error.h"
#include "base/protobuf.h"

GBytes *message_pack(const ProtobufCMessage *message);
ProtobufCMessage *message_unpack(GBytes *bytes, const ProtobufCMessageDescriptor *type,
				 GError **err);
// Whether it passes its checksum.
bool message_is_whole(GBytes *bytes);
