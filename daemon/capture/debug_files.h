// Where separate debug files come from: the disk, and debuginfod if it is configured.
#pragma once
#include "elf/symbolizer.h"

typedef struct DebugFiles DebugFiles;

// debuginfod holds the servers' URLs and is borrowed. If it is NULL, no request is ever made.
DebugFiles *debug_files_new(const char *debuginfod);
void debug_files_free(DebugFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugFiles, debug_files_free)

// Its context is a DebugFiles.
OpenDebug debug_files_open;
