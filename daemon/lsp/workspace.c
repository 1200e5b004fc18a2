#include "lsp/workspace.h"

#include "sourcecode/edits.h"

#include <string.h>

#define RANKED_PATHS 100

static void forget_listing(void *path, void *pointer, void *unused)
{
	Document *document = pointer;

	g_clear_pointer(&document->listing, listing_free);
	g_clear_pointer(&document->listed, g_strfreev);
	g_clear_pointer(&document->places, g_free);
}

static void document_free(void *pointer)
{
	Document *document = pointer;

	forget_listing(NULL, document, NULL);
	g_strfreev(document->buffer);
	g_free(document->uri);
	g_free(document->path);
	g_free(document);
}

void workspace_init(Workspace *workspace, const Query *query)
{
	*workspace = (Workspace){ query, .documents = g_hash_table_new_full(g_str_hash, g_str_equal,
									    NULL, document_free) };
}

static void forget_profile(Workspace *workspace)
{
	g_hash_table_foreach(workspace->documents, forget_listing, NULL);
	g_clear_pointer(&workspace->report, json_decref);
	g_clear_pointer(&workspace->map, source_map_free);
	g_clear_pointer(&workspace->result, rank_result_free);
	g_clear_pointer(&workspace->profile, profile_free);
}

void workspace_clear(Workspace *workspace)
{
	forget_profile(workspace);
	g_hash_table_unref(workspace->documents);
}

void workspace_show(Workspace *workspace, Profile *profile)
{
	const Query *query = workspace->query;

	forget_profile(workspace);
	workspace->profile = profile;
	workspace->result = rank_result_new(profile, query, RANKED_PATHS);
	workspace->report = report_of_ranking(profile, query, workspace->result);
	workspace->map = source_map_new(profile, query->roots);
}

const Frame *workspace_frame(const Workspace *workspace, uint32_t frame)
{
	return dict_frame(workspace->profile->dict, frame);
}

char *workspace_name(const Workspace *workspace, uint32_t frame, int width)
{
	const Dict *dict = workspace->profile->dict;
	return text_safe(dict_string(dict, dict_frame(dict, frame)->function), width);
}

double workspace_share(const Workspace *workspace, uint64_t cost)
{
	return (double)cost / (double)MAX(tree_node(workspace->result->tree, 0)->cost, 1);
}

Document *document_at(Workspace *workspace, const char *path)
{
	g_autofree char *real = path ? realpath(path, NULL) : NULL;
	Document *document = real ? g_hash_table_lookup(workspace->documents, real) : NULL;

	if (document || !real)
		return document;
	document = g_new0(Document, 1);
	document->uri = g_filename_to_uri(real, NULL, NULL);
	document->path = g_steal_pointer(&real);
	g_hash_table_insert(workspace->documents, document->path, document);
	return document;
}

// An editor knows a file only by its own spelling of the URI.
Document *document_named(Workspace *workspace, const char *uri)
{
	g_autofree char *path = g_filename_from_uri(uri, NULL, NULL);
	Document *document = document_at(workspace, path);

	if (document && strcmp(document->uri, uri) != 0) {
		g_free(document->uri);
		document->uri = g_strdup(uri);
	}
	return document;
}

Document *document_if_fits(Workspace *workspace, Document *document)
{
	const Listing *listing = document ? document_listing(workspace, document) : NULL;
	return listing && source_fits(listing->source) ? document : NULL;
}

Document *document_of(Workspace *workspace, const SourceFile *file)
{
	return document_if_fits(workspace, document_at(workspace, file ? file->path : NULL));
}

void document_edit(Document *document, const char *text)
{
	g_autofree char *plain = text ? text_decode(text, strlen(text)) : NULL;

	g_clear_pointer(&document->places, g_free);
	g_strfreev(document->buffer);
	document->buffer = text ? g_strsplit(plain ?: "", "\n", 0) : NULL;
}

static bool is_document(const char *path, const Document *document)
{
	g_autofree char *real = path ? realpath(path, NULL) : NULL;
	return !g_strcmp0(real, document->path);
}

// A frame of the file; failing that, one that might be.
static uint32_t frame_in(const Workspace *workspace, const Document *document)
{
	const Dict *dict = workspace->profile->dict;
	const uint32_t *files = source_map_files(workspace->map);
	g_autofree bool *is_seen = g_new0(bool, dict->strings->len);
	uint32_t doubtful = 0;

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		if (is_seen[files[i]] ||
		    !g_str_has_suffix(dict_string(dict, files[i]), text_basename(document->path)))
			continue;
		is_seen[files[i]] = true;
		const SourceFile *file = source_map_find(workspace->map, i);
		if (source_fits(file) && is_document(file->path, document))
			return i;
		for (guint n = 0; file && file->is_noteworthy && n < file->candidates->len; n++)
			doubtful = is_document(file->candidates->pdata[n], document) ? i : doubtful;
	}
	return doubtful;
}

const Listing *document_listing(Workspace *workspace, Document *document)
{
	if (!document->listed && workspace->profile) {
		uint32_t frame = frame_in(workspace, document);
		const Listing *listing = document->listing =
			frame ? listing_new(workspace->result->tree, workspace->map, frame, 0) :
				NULL;
		document->listed = g_strsplit(listing && listing->text ? listing->text : "", "\n",
					      0);
	}
	return document->listing;
}

static const int32_t *places_of(Document *document, int64_t *count)
{
	*count = g_strv_length(document->listed);
	if (!document->places)
		document->places = edits_follow(document->listed,
						document->buffer ?: document->listed);
	return document->places;
}

int32_t document_place(Document *document, int64_t line)
{
	int64_t count;
	const int32_t *places = places_of(document, &count);

	return line >= 1 && line <= count ? places[line - 1] : -1;
}

int64_t document_line(Document *document, int64_t place)
{
	int64_t count;
	const int32_t *places = places_of(document, &count);

	for (int64_t i = 0; i < count; i++)
		if (places[i] == place)
			return i + 1;
	return 0;
}

// Columns are in UTF-16 units.
json_t *document_range(Document *document, int64_t line)
{
	int32_t place = document_place(document, line);
	glong end = 0;

	if (place < 0)
		return NULL;
	const char *text = document->listed[line - 1];
	g_free(g_utf8_to_utf16(text, -1, NULL, &end, NULL));
	return json_pack("{s{si si} s{si si}}", "start", "line", place, "character",
			 (int)strspn(text, " \t"), "end", "line", place, "character", (int)end);
}
