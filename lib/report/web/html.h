// The web UI and a profile's answers in one file, which works with no server.
#pragma once
#include "report/report.h"

GBytes *html_write(Profile *profile, const Query *query);
