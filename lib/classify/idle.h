// Tells waiting for work from waiting in the middle of work. docs/method.md has the syntax.
#pragma once
#include "base/error.h"
#include "model/profile.h"

// Immutable once loaded, so threads may share it.
typedef struct IdleRules IdleRules;

// The rules in the file at path, if not NULL, and after them the built-in ones.
IdleRules *idle_rules_load(const char *path, GError **err);
void idle_rules_free(IdleRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleRules, idle_rules_free)

// The text of a rule that hides such waits, whatever is in the names. Caller frees.
char *idle_rule_for(const char *comm, const char *function, const char *syscall);

// Sets SAMPLE_IDLE on the blocked samples that the rules call idle.
void idle_mark(const IdleRules *rules, Profile *profile);

// The same for one profile after another. It remembers their names for as long as they share a
// dictionary.
typedef struct IdleMarker IdleMarker;

IdleMarker *idle_marker_new(const IdleRules *rules);
void idle_marker_free(IdleMarker *marker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdleMarker, idle_marker_free)
void idle_marker_mark(IdleMarker *marker, Profile *profile);
