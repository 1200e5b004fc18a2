// Follows lines through unsaved edits.
#pragma once
#include <glib.h>
#include <stdint.h>

// For each line of before, where it is in after, or -1 if it has changed or gone. Lines count from
// 0 here, and keep their order. Caller frees.
int32_t *edits_follow(char *const *before, char *const *after);
