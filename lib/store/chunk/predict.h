// Most of a row follows from the rows before it, so only how far it is from that is stored.
// docs/internals/file-format.md has the rules. They are part of the format, and must never change.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// Replaces values with their errors; or with undo, the errors with their values. Any rows come
// back exactly.
typedef void Predictor(void *rows, size_t count, bool undo);

Predictor predict_samples, predict_accounts, predict_stacks;
