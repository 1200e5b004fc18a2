// A profile, and the files that an editor has or asks about.
#pragma once
#include "report/report.h"

typedef struct {
	char *uri;
	char *path;	  // its real one
	char **buffer;	  // the editor's lines; NULL unless it is open
	Listing *listing; // NULL if the profile has nothing in it
	char **listed;	  // the listing's lines; NULL until that is wanted
	int32_t *places;  // of those in the buffer; NULL until they are wanted
} Document;

typedef struct {
	const Query *query;
	Profile *profile; // NULL until one has loaded, and so are the next three
	RankResult *result;
	SourceMap *map;
	json_t *report;	       // of the result, for the text that is drawn from it
	GHashTable *documents; // by path
} Workspace;

void workspace_init(Workspace *workspace, const Query *query);
void workspace_clear(Workspace *workspace);
// Takes the profile.
void workspace_show(Workspace *workspace, Profile *profile);

// These need a profile.
const Frame *workspace_frame(const Workspace *workspace, uint32_t frame);
// That of the frame's function, as text_safe() gives it. Caller frees.
char *workspace_name(const Workspace *workspace, uint32_t frame, int width);
// Of the whole profile's cost.
double workspace_share(const Workspace *workspace, uint64_t cost);

// Each is borrowed for the workspace's life. NULL for what is no file.
Document *document_at(Workspace *workspace, const char *path);
Document *document_named(Workspace *workspace, const char *uri);
// The document, if it is not NULL, the profile has cost in it, and its lines fit.
Document *document_if_fits(Workspace *workspace, Document *document);
// Likewise that of a file.
Document *document_of(Workspace *workspace, const SourceFile *file);

// text is NULL when it is closed.
void document_edit(Document *document, const char *text);
// Borrowed until the next profile. NULL if there is nothing in the file.
const Listing *document_listing(Workspace *workspace, Document *document);

// These need a listing. Lines of a listing count from 1, and the editor's from 0.

// Where the editor has a listing's line, or -1.
int32_t document_place(Document *document, int64_t line);
// The other way, or 0.
int64_t document_line(Document *document, int64_t place);
// The code on a listing's line, as a range in the editor; NULL if the line has been edited.
json_t *document_range(Document *document, int64_t line);
