// The options that fill in each feature's settings. Text is borrowed from the Options.
#pragma once
#include "capture/options.h"
#include "cli/options.h"
#include "llm/llm.h"
#include "push/push.h"

void options_add_capture(Options *options, CaptureOptions *capture);
// These also set the defaults.
void options_add_push(Options *options, PushSettings *push);
void options_add_model(Options *options, ModelSettings *model);
