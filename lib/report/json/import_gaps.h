// What an imported file does not say is null in a report, never 0.
#pragma once
#include "model/query.h"

#include <jansson.h>

void import_gaps_mark(json_t *report, const Profile *profile);
void import_gaps_mark_window(json_t *window, const Profile *profile);
// Notes the events and sample types that the profile has, and the query leaves out.
void import_gaps_note_metrics(Profile *profile, const Query *query);
