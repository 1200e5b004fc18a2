// What an editor can ask. Each takes a request's parameters, and returns its result or NULL.
#pragma once
#include "lsp/workspace.h"

json_t *lsp_lenses(Workspace *workspace, const json_t *parameters);
json_t *lsp_hints(Workspace *workspace, const json_t *parameters);
json_t *lsp_hover(Workspace *workspace, const json_t *parameters);

json_t *lsp_hierarchy(Workspace *workspace, const json_t *parameters);
json_t *lsp_callers(Workspace *workspace, const json_t *parameters);
json_t *lsp_callees(Workspace *workspace, const json_t *parameters);

// Lists of diagnostics, by URI.
json_t *lsp_diagnostics(Workspace *workspace);

// For those above.

// The request's document, if the profile has cost in it and its lines fit.
Document *asked_document(Workspace *workspace, const json_t *parameters);
// The listing's line at the request's position, or 0.
int64_t asked_line(Document *document, const json_t *parameters);
// The listing's innermost function around that line, or NULL.
const ListedFunction *function_at(const Workspace *workspace, const Listing *listing, int64_t line);
// The line with its function's name, or failing that its own.
int64_t place_line(const Workspace *workspace, const FrameSource *place);
