// What Grafana's Pyroscope data source and Profiles Drilldown ask for.
#pragma once
#include "http/route.h"
#include "profiles/served.h"

bool grafana_answer(ProfileRequest *asked, Answer *answer, GError **err);
// An error as Connect has it. Returns the status.
unsigned grafana_explain(Failure failure, Answer *answer);
