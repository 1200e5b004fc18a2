// Reads CPython's objects, from 3.11 on, as far as tasks need: their types, and what they refer to.
// Types go by their names, since few of them have symbols. Only readers use this.
#pragma once
#include "runtime/runtime.h"

typedef enum {
	PYTHON_OTHER,
	PYTHON_DICT,
	PYTHON_LIST,
	PYTHON_SET,
	PYTHON_METHOD,
	PYTHON_CONTEXT,
	PYTHON_COROUTINE, // or a generator, which has the same layout
	PYTHON_WRAPPER,	  // of one of those, which is its first field
	PYTHON_TASK,
	PYTHON_GATHERING, // a future or a group that ends when its tasks have
	PYTHON_LOCK,
	PYTHON_SOCKET,
	PYTHON_UV_STREAM,
	PYTHON_CONNECTION, // a transport or a protocol
} PythonKind;

typedef struct PythonObjects PythonObjects;

PythonObjects *python_objects_new(uint32_t minor, uint32_t text_start);
void python_objects_free(PythonObjects *objects);

// PYTHON_OTHER also for what is no object.
PythonKind python_kind(PythonObjects *objects, uint64_t object);
PythonKind python_kind_of_type(PythonObjects *objects, uint64_t type);

// Those of an instance's attributes, or the first items of a container, as uint64_t. Not all need
// be objects.
GArray *python_referents(PythonObjects *objects, uint64_t object);
// Appends the items of a set of any size.
void python_set_items(uint64_t set, size_t max_slots, GArray *items);
// The value for an ASCII key, or 0.
uint64_t python_dict_get(PythonObjects *objects, uint64_t dict, const char *key);
uint64_t python_dict_size(uint64_t dict);
uint64_t python_module_dict(uint64_t module);
