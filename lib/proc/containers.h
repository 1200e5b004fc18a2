// What container runtimes keep on disk about a container. No runtime's socket is used.
#pragma once
#include <glib.h>

// In the order of a cgroup_record.
enum { CONTAINER_NAME, CONTAINER_IMAGE, CONTAINER_POD, CONTAINER_NAMESPACE, CONTAINER_FIELDS };

// Appends each field after a NUL, empty if it is unknown. The runtimes' usual paths are taken
// below root. Files that another user could have written are not parsed.
void container_append_fields(GString *out, const char *root, const char *id);
