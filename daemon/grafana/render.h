// /pyroscope/render and /pyroscope/render-diff: flame graphs in Pyroscope's older JSON, which
// Drilldown exports and its releases until 2026 compare.
#pragma once
#include "grafana/call.h"

bool render_graph(Call *call, bool is_diff, Answer *answer, GError **err);
