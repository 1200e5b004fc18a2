// The runs that rollups hold.
#pragma once
#include "analysis/runs.h"

// Joins the parts of a run that outlasted one rollup.
void stored_runs_each(const Tree *tree, RunVisitor visit, void *context);
