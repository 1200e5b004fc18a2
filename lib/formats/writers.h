// The writers that are of use beyond their Format. They write idle waits too.
#pragma once
#include "formats/format.h"

// Gzipped. notes are added as comments.
GBytes *pprof_write(const Profile *profile, Metric metric, const GPtrArray *notes);
// With the weight as its only value: Pyroscope makes a series of each.
GBytes *pprof_write_weights(const Profile *profile, Metric metric, const GPtrArray *notes);
// Not compressed, and with the weight as its only value: Grafana reads the first one.
GBytes *pprof_write_plain(const Profile *profile, Metric metric, const GPtrArray *notes);
// One ExportProfilesServiceRequest, with a resource for each process. Each gets labels too (name,
// value, name, value...), by the conventions' names. id is 16 bytes. Either may be NULL.
GByteArray *otlp_write(const Profile *profile, Metric metric, const GPtrArray *labels,
		       const uint8_t *id);
GBytes *folded_write(const Profile *profile, Metric metric);
// A call graph for Graphviz.
GBytes *dot_write(const Profile *profile, Metric metric, bool show_idle, size_t max_boxes);
