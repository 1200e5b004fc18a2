// libpfm4, which knows the events of each model of CPU.
#pragma once
#include "proc/event_names.h"

bool pfm_encode(const char *name, EventCode *code, GError **err);
