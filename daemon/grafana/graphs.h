// What the calls that merge stacks share.
#pragma once
#include "grafana/call.h"

// Grafana numbers the names of a flame graph with 16 bits.
#define MAX_NODES 65000
#define GRAPH_FORMAT(name) QUERIER__V1__GRAPH_FORMAT__PROFILE_FORMAT_##name

// From a request's max_nodes: 0 is the default, and less than that as many as can be.
bool nodes_to_keep(int64_t asked, size_t usual, size_t *count, GError **err);
// Fails if a request selects by so many ids of profiles, traces or spans.
bool refuse_ids(size_t count, GError **err);
// Fails if it asks for what dwell cannot do in any format.
bool check_graph_request(const Querier__V1__GraphRequest *request, GError **err);

// A call graph for Graphviz, or "" if nothing is selected. Lasts as long as the call.
char *merge_as_dot(GrafanaCall *call, const Querier__V1__GraphRequest *request, GError **err);
