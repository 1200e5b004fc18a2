// The settings in the form in which they are used.
#pragma once
#include "push/push.h"

// Sets the ones that are asked for.
bool push_read_metrics(const PushSettings *settings, bool metrics[METRIC_COUNT], GError **err);
// Name, value, name, value..., with host among them. Caller frees.
GPtrArray *push_read_labels(const PushSettings *settings, GError **err);
// The Authorization header's line, from the file as it is now. Caller frees.
char *push_read_auth(const char *path, GError **err);
