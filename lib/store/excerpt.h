// A recording as bytes, for cutting out a window or carrying it over HTTP.
#pragma once
#include "store/store.h"

// The profile is the answer to a query.
GBytes *excerpt_write(const Profile *profile);
// name stands for the bytes in messages.
Store *excerpt_open(GBytes *bytes, const char *name, GError **err);
