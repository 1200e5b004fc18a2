// The samples themselves, as columns: what the web UI draws its graphs and timelines from.
#pragma once
#include "report/report.h"

// It has a route but no command, so it is not among the reports.
extern const Report report_samples;
