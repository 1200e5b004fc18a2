// Marks the waits that are idle. A user's rules come first, then the reason that judge/ has stored,
// and for a sample without one the built-in rules of idle.rules. The store marks each profile that
// it reads, so everyone else only looks at a sample's flags.
#pragma once
#include "base/error.h"
#include "model/profile.h"

// Immutable once loaded, so threads may share it. Wherever it is taken, NULL stands for the
// built-in rules alone.
typedef struct IdleRules IdleRules;

// The rules in the file at path, if not NULL, and after them the built-in ones.
IdleRules *idle_rules_load(const char *path, GError **err);
void idle_rules_free(IdleRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleRules, idle_rules_free)

// An uninterruptible wait is for the disk or a kernel lock, whatever the call.
static inline bool sample_may_be_idle(const Sample *sample)
{
	return sample_is_blocked(sample) && !(sample->flags & SAMPLE_UNINTERRUPTIBLE);
}

// Sets SAMPLE_MARKS on the blocked samples.
void idle_mark(const IdleRules *rules, Profile *profile);

// Tests single samples. It remembers their names for as long as they share a dictionary.
typedef struct IdleMatcher IdleMatcher;

IdleMatcher *idle_matcher_new(const IdleRules *rules);
void idle_matcher_free(IdleMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleMatcher, idle_matcher_free)
bool idle_matcher_test(IdleMatcher *matcher, Dict *dict, const Sample *sample);

typedef enum { SAYS_BUSY, SAYS_IDLE, SAYS_MAYBE_BUSY, SAYS_MAYBE_IDLE } StackSays;

// What the rules alone make of it: a fact, or a guess.
StackSays idle_matcher_ask(IdleMatcher *matcher, Dict *dict, const Sample *sample);
