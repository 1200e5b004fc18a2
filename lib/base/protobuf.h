// protobuf-c's messages, for g_autoptr.
#pragma once
#include <glib.h>
#include <protobuf-c/protobuf-c.h>

static inline void message_free(ProtobufCMessage *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, message_free)
