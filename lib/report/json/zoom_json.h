// A zoom's report. It is about no profile, and so is not in the table of reports.
#pragma once
#include "report/json/values.h"
#include "zoom/measurement.h"

json_t *zoom_build(const Measurement *measurement);
