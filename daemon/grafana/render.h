// /pyroscope/render and /pyroscope/render-diff: flame graphs in Pyroscope's older JSON, which
// Drilldown uses for exports, and in its older releases for diffs.
#pragma once
#include "grafana/call.h"

bool render_graph(GrafanaCall *call, bool is_diff, Answer *answer, GError **err);
