#include "sourcecode/map.h"

#include "base/text.h"
#include "classify/frame_names.h"
#include "model/origin.h"
#include "sourcecode/fit.h"

#include <string.h>

#define MAX_READ_BYTES (64u << 20)
#define MAX_NOTES 5
#define NAMED_CANDIDATES 3

const char *const source_status_names[] = { "found", "changed", "stale", "ambiguous", "missing" };

struct SourceMap {
	Profile *profile;
	SourceRoots *roots;
	uint32_t *files;
	GHashTable *frames; // ID(file) to its frames (uint32_t)
	GHashTable *known;  // ID(file) to SourceFile
	GPtrArray *wanted;  // those, in the order that they were asked for
	size_t bytes;
	bool is_partial;
};

static void source_file_free(void *item)
{
	SourceFile *file = item;

	g_clear_pointer(&file->outline, outline_free);
	g_ptr_array_unref(file->candidates);
	g_free(file->problem);
	g_free(file);
}

SourceMap *source_map_new(Profile *profile, SourceRoots *roots)
{
	SourceMap map = { profile,
			  roots,
			  frame_files(profile->dict),
			  idmap_new((GDestroyNotify)g_array_unref),
			  idmap_new(NULL),
			  g_ptr_array_new_with_free_func(source_file_free) };

	for (uint32_t i = 1; roots && i < profile->dict->frames.count; i++) {
		if (!g_hash_table_contains(map.frames, ID(map.files[i])))
			g_hash_table_insert(map.frames, ID(map.files[i]), array_new(uint32_t));
		g_array_append_val(g_hash_table_lookup(map.frames, ID(map.files[i])), i);
	}
	return g_memdup2(&map, sizeof(map));
}

void source_map_free(SourceMap *map)
{
	g_free(map->files);
	g_hash_table_unref(map->frames);
	g_hash_table_unref(map->known);
	g_ptr_array_unref(map->wanted);
	g_free(map);
}

const uint32_t *source_map_files(const SourceMap *map)
{
	return map->files;
}

static G_GNUC_PRINTF(3, 4) void judge(SourceFile *file, SourceStatus status, const char *format,
				      ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *problem = g_strdup_vprintf(format, args);
	va_end(args);
	file->status = status;
	file->problem = g_utf8_make_valid(problem, -1);
	file->is_noteworthy = true;
	if (status != SOURCE_MISSING)
		return;
	g_clear_pointer(&file->outline, outline_free);
	file->path = NULL;
}

static void judge_absent(SourceFile *file, const char *built)
{
	judge(file, SOURCE_MISSING, "%s is under none of the source roots.", built);
	file->is_noteworthy = false;
}

static void judge_ambiguous(SourceFile *file, const char *built)
{
	const GPtrArray *paths = file->candidates;
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; i < MIN(paths->len, NAMED_CANDIDATES); i++)
		g_string_append_printf(list, "%s%s", i ? " or " : "", (char *)paths->pdata[i]);
	if (paths->len > NAMED_CANDIDATES)
		g_string_append_printf(list, " or %u more", paths->len - NAMED_CANDIDATES);
	judge(file, SOURCE_AMBIGUOUS,
	      "%s is ambiguous: it could be %s. Choose with a narrower --source-root.", built,
	      list->str);
}

// When the code was built, or for a script at least when it ran. 0 if unknown.
static int64_t built_s(const Profile *profile, const GArray *frames)
{
	int64_t earliest = window_has_date(profile->window) ? profile->window.end_ns / SECOND : 0;

	array_each(const uint32_t, index, frames) {
		const Frame *frame = dict_frame(profile->dict, *index);
		int64_t own = dict_module(profile->dict, frame->module)->modified_s;
		// Some builds give every file the same early date.
		if (own && window_has_date((Span){ 0, own * SECOND }))
			earliest = MIN(earliest, own);
	}
	return earliest;
}

// Only the very file that was built has a date that says something: a fresh checkout's are new.
static void check(SourceMap *map, SourceFile *file, uint32_t built, bool is_certain)
{
	const Dict *dict = map->profile->dict;
	const GArray *frames = g_hash_table_lookup(map->frames, ID(built));
	g_autoptr(GError) error = NULL;
	int64_t modified_s = 0;

	file->path = file->candidates->pdata[0];
	if (map->bytes > MAX_READ_BYTES)
		return judge(
			file, SOURCE_MISSING,
			"At most %u MiB of source are read for one answer; ask for fewer rows.",
			MAX_READ_BYTES >> 20);
	char *text = roots_read(map->roots, file->path, &modified_s, &error);
	if (!text)
		return judge(file, SOURCE_MISSING, "%s %s.", file->path, error->message);
	map->bytes += strlen(text);
	file->outline = outline_new(text, file->path);

	bool is_namesake;
	g_autofree char *misfit = source_misfit(file->outline, dict, frames, &is_namesake);
	int64_t since_s = built_s(map->profile, frames);
	if (is_namesake && !is_certain)
		judge_absent(file, dict_string(dict, built));
	else if (misfit)
		judge(file, SOURCE_STALE,
		      "%s no longer fits the program: %s. Check out the version that ran, or record again.",
		      file->path, misfit);
	else if (since_s && modified_s > since_s && !strcmp(file->path, dict_string(dict, built)))
		judge(file, SOURCE_CHANGED,
		      "%s has changed since the program was built, so its lines may no longer fit.",
		      file->path);
}

const SourceFile *source_map_find(SourceMap *map, uint32_t frame)
{
	uint32_t built = map->files[frame];
	SourceFile *file = g_hash_table_lookup(map->known, ID(built));

	if (file || !built || !map->roots)
		return file;
	RootMatches matches = roots_match(map->roots, dict_string(map->profile->dict, built));
	file = g_memdup2(&(SourceFile){ .candidates = matches.paths }, sizeof(*file));
	g_hash_table_insert(map->known, ID(built), file);
	g_ptr_array_add(map->wanted, file);
	map->is_partial |= matches.is_partial;
	if (!matches.paths->len)
		judge_absent(file, dict_string(map->profile->dict, built));
	else if (matches.paths->len > 1)
		judge_ambiguous(file, dict_string(map->profile->dict, built));
	else
		check(map, file, built, matches.is_certain);
	return file;
}

FrameSource source_map_locate(SourceMap *map, uint32_t index)
{
	const SourceFile *file = source_map_find(map, index);
	const Frame *frame = dict_frame(map->profile->dict, index);
	Definition found;
	bool is_defined = file && file->outline &&
			  outline_find(file->outline,
				       dict_string(map->profile->dict, frame->function),
				       frame->start_line ?: frame->line, &found);

	return (FrameSource){ index, file, is_defined ? found : (Definition){} };
}

void source_map_note(const SourceMap *map)
{
	guint notes = 0, found = 0;

	for (guint i = 0; i < map->wanted->len; i++) {
		const SourceFile *file = map->wanted->pdata[i];
		found += file->outline != NULL;
		if (file->is_noteworthy && notes++ < MAX_NOTES)
			profile_note(map->profile, "%s", file->problem);
	}
	if (notes > MAX_NOTES)
		profile_note(map->profile, "%u more source files have such problems.",
			     notes - MAX_NOTES);
	if (map->roots && !notes && !found)
		profile_note(
			map->profile, "%s",
			map->wanted->len ?
				"None of these functions' files is under the source roots." :
				"These frames name no source files; build with -g, or install the debug files.");
	if (map->is_partial)
		profile_note(
			map->profile,
			"The source roots hold over %s files, and the rest were not looked at; name narrower ones.",
			text_count(MAX_ROOT_FILES).s);
}
