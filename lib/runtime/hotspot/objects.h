// Objects on Java's heap. The collector can move one at any time, so each step checks that it has
// come to a class with the field that it wants. Whatever is not there reads as 0 or NULL, as does
// all under ZGC, whose pointers are no addresses.
#pragma once
#include "runtime/hotspot/layout.h"

typedef struct {
	uint64_t address;
	AddressRange stack;
} JavaThread;

// The object that a field of the JVM's own points to, through a handle or in Java 11 directly.
uint64_t java_held_object(const Jvm *jvm, uint64_t address);
// A field that points to an object.
uint64_t java_field(Jvm *jvm, uint64_t object, const char *name);
uint64_t java_long_field(Jvm *jvm, uint64_t object, const char *name);

// The jar that a class came from, if that lies where package managers put them. Borrowed until the
// next call.
const char *java_library_jar(Jvm *jvm, uint64_t class);
