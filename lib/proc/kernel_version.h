// Facts about a kernel that no feature probe can find.
#pragma once
#include "base/error.h"

typedef struct {
	unsigned major, minor, patch;
} KernelVersion;

// The upstream version that a kernel is built on. release and version are uname's, signature is
// Ubuntu's /proc/version_signature or NULL: distributions keep the true patch level there.
KernelVersion kernel_version(const char *release, const char *version, const char *signature);

// Whether reading user memory from an interrupt can deadlock it, given hardened usercopy.
bool kernel_freezes_on_stack_copy(KernelVersion version);

// "0,3-7" as an array of bool, indexed by CPU. NULL if it is malformed.
GArray *parse_cpu_list(const char *text);
