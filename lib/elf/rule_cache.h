// Unwind rules by file and offset, or by a JIT's code, fetched from a worker once each. For one
// thread only.
#pragma once
#include "elf/binary.h"
#include "elf/leaf.h"

typedef struct RuleCache RuleCache;

RuleCache *rule_cache_new(Binaries *binaries);
void rule_cache_free(RuleCache *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RuleCache, rule_cache_free)

// NULL if there is none. Borrowed until the next call.
const Rule *rule_cache_find(RuleCache *rules, Binary *binary, uint64_t offset);
Landing rule_cache_landing(RuleCache *rules, Binary *binary, uint64_t offset);
// NULL if the worker gave no answer. Borrowed until the next call.
const Leaf *rule_cache_leaf(RuleCache *rules, const uint8_t code[CODE_BYTES]);

// Lets the worker close the files that are no longer needed.
void rule_cache_tidy(RuleCache *rules);
