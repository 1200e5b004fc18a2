// The daemon's side of a worker that parses binaries: knows which ones it has open and which
// ones have killed it. For one thread only.
#pragma once
#include "base/worker.h"
#include "elf/binary.h"

typedef struct Reader Reader;

// Runs after a binary has been opened in the worker, before it is asked anything else.
typedef void OnOpen(void *context, Binary *binary, const char *build_id);

// role names the worker in messages. on_open may be NULL.
Reader *reader_new(Binaries *binaries, const char *role, OnOpen *on_open, void *context);
void reader_free(Reader *reader);

// For a call that is about no binary. NULL on failure.
GVariant *reader_call_plain(Reader *reader, Call call, int64_t *avoid_until_ns);

// Opens the binary first if need be. NULL if the worker cannot read it.
GVariant *reader_call(Reader *reader, Binary *binary, Call call);

// Why the binary gives less than it should, or NULL. Borrowed until the next call.
const char *reader_problem(const Reader *reader, const Binary *binary);
// False if asking again is of no use.
bool reader_may_succeed(const Reader *reader, const Binary *binary);

// Closes in the worker the binaries that are gone or have not been needed for a while.
void reader_tidy(Reader *reader);
void reader_close(Reader *reader, uint64_t id);
