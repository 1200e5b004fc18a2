// The way into `dwell record` for tests.
#pragma once
#include "capture/capture.h"

// `dwell record`, with a tap on its records for the replay tests.
int record_with_tap(int argc, char **argv, void (*tap)(const struct record *record));
