// The daemon's side of a worker that parses binaries: knows which ones it has open and which
// ones have killed it. For one thread only.
#pragma once
#include "base/worker.h"
#include "elf/binary.h"

typedef struct ObjectReader ObjectReader;

// Runs after a binary has been opened in the worker, before it is asked anything else.
typedef void OnOpen(void *context, Binary *binary, const char *build_id);

// role names the worker in messages. on_open may be NULL.
ObjectReader *object_reader_new(Binaries *binaries, const char *role, OnOpen *on_open,
				void *context);
void object_reader_free(ObjectReader *reader);

// For a call that is about no binary. NULL on failure.
GVariant *object_reader_call_plain(ObjectReader *reader, Call call, int64_t *avoid_until_ns);

// Opens the binary first if need be. NULL if the worker cannot read it.
GVariant *object_reader_call(ObjectReader *reader, Binary *binary, Call call);

// Why the binary gives less than it should, or NULL. Borrowed until the next call.
const char *object_reader_problem(const ObjectReader *reader, const Binary *binary);
// False if asking again is of no use.
bool object_reader_may_succeed(const ObjectReader *reader, const Binary *binary);

// Closes in the worker the binaries that are gone or have not been needed for a while.
void object_reader_tidy(ObjectReader *reader);
void object_reader_close(ObjectReader *reader, uint64_t id);
