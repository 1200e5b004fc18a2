// Unwind rules by file and offset, fetched from a worker once each. For one thread only.
#pragma once
#include "elf/binary.h"
#include "unwind/rule.h"

typedef struct Rules Rules;

Rules *rules_new(Binaries *binaries);
void rules_free(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_free)

// NULL if there is none. Borrowed until the next call.
const Rule *rules_find(Rules *rules, Binary *binary, uint64_t offset);
Landing rules_landing(Rules *rules, Binary *binary, uint64_t offset);

// Lets the worker close the files that are no longer needed.
void rules_tidy(Rules *rules);
