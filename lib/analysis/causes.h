// Why each finding waited, from the samples that it is made of.
#pragma once
#include "analysis/finding.h"

// Fills in each finding's causes and its syscall.
void causes_add(Ranking *ranking);
