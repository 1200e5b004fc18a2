// Compresses as gzip does, at its fastest.
#pragma once
#include <glib.h>

GBytes *gzip(const GByteArray *plain);
