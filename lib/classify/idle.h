// Tells waiting for work from waiting in the middle of work, by rules. idle.rules holds the
// built-in ones. The store marks each profile that it reads, so everyone else only looks at
// SAMPLE_IDLE.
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

// The text of a rule that hides such waits, whatever is in the names. Caller frees.
char *idle_rule_for(const char *comm, const char *function, const char *syscall);

// An uninterruptible wait is for the disk or a kernel lock, whatever the call.
static inline bool sample_may_be_idle(const Sample *sample)
{
	return sample->kind == SAMPLE_BLOCKED && !(sample->flags & SAMPLE_UNINTERRUPTIBLE);
}

// Calls that the built-in rules take for idle, though a thread can make them in the middle of work.
bool syscall_awaits_child(const char *syscall);
bool syscall_may_await_answer(const char *syscall);

// Sets SAMPLE_IDLE on the blocked samples that the rules call idle.
void idle_mark(const IdleRules *rules, Profile *profile);

// Tests single samples. It remembers their names for as long as they share a dictionary.
typedef struct IdleMatcher IdleMatcher;

IdleMatcher *idle_matcher_new(const IdleRules *rules);
void idle_matcher_free(IdleMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleMatcher, idle_matcher_free)
bool idle_matcher_test(IdleMatcher *matcher, Dict *dict, const Sample *sample);
