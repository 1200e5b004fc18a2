// Profiles for viewers that draw them. The first two may add notes on what they left out.
#pragma once
#include "model/query.h"

GBytes *speedscope_write(Profile *profile, Metric metric);
// The JSON that Perfetto and Chrome read. Its tracks are empty while a thread's time does not count
// for the metric; a metric that is not a time gets all of it.
GBytes *trace_write(Profile *profile, Metric metric, bool show_idle);
// A call graph for Graphviz.
GBytes *dot_write(const Profile *profile, Metric metric, bool show_idle);
GBytes *dot_write_at_most(const Profile *profile, Metric metric, bool show_idle, size_t max_boxes);
