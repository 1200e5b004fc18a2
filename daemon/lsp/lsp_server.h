#pragma once
#include "cli/question.h"

// Talks to an editor on standard input and output until it says exit. False with no error if it
// left without a shutdown.
bool lsp_serve(Question *question, GError **err);
