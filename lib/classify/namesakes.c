#include "classify/namesakes.h"

#include "classify/frame_names.h"

// In a dictionary's definitions, beside a frame's index.
#define HAS_NAMESAKE (1u << 31)

// What ties frames together. Those that share a file or a start line are one function: compiled
// code has lines from included files, and an edit moves a function's start.
typedef enum { TIE_NAME, TIE_FILE, TIE_START } TieKind;

typedef struct {
	uint32_t module, function;
	uint32_t kind, file, start_line, zero;
} TieKey;

typedef struct {
	uint32_t parent;     // 0 for the tie that stands for its function
	uint32_t definition; // of that one
	uint32_t functions;  // of a name
} Tie;

typedef struct {
	const Dict *dict;
	Intern keys;
	GArray *ties;
	Dict *paths;	       // without their versions
	uint32_t *path_of;     // for each string, or 0
	uint8_t *is_anonymous; // for each string: 0 until known, then 1 plus the answer
} Sorter;

// "42", "rack-3.0.1", a date or a commit, but not "v2" or "s3".
static bool is_version(const char *folder)
{
	size_t digits = 0;

	for (const char *at = folder; *at; at++) {
		digits += g_ascii_isdigit(*at);
		if (g_ascii_isdigit(*at) && at[1] == '.' && g_ascii_isdigit(at[2]))
			return true;
	}
	return digits >= 3 || (digits && digits == strlen(folder));
}

char **path_without_versions(const char *path)
{
	char **parts = g_strsplit(path, "/", 0);

	for (char **part = parts; *part && part[1]; part++)
		if (is_version(*part))
			g_stpcpy(*part, "*");
	return parts;
}

static bool is_script(const Frame *frame)
{
	return frame->flags & FRAME_MANAGED || !frame->module;
}

// A compiled frame's file is that of its line, so it says too little by itself.
static bool has_source(const Frame *frame)
{
	return frame->file && (frame->start_line || is_script(frame));
}

static bool is_anonymous(const Dict *dict, const Frame *frame)
{
	g_autofree char *name = source_name(dict_string(dict, frame->function));

	return !name;
}

static uint32_t tie_of(Sorter *sorter, const Frame *frame, TieKind kind, uint32_t file,
		       uint32_t start_line)
{
	TieKey key = { dict_module(sorter->dict, frame->module)->path, frame->function, kind + 1,
		       file, start_line };
	uint32_t index = intern_add(&sorter->keys, &key);

	array_grow_to(sorter->ties, index);
	return index;
}

static Tie *tie_at(const Sorter *sorter, uint32_t index)
{
	return &g_array_index(sorter->ties, Tie, index);
}

static uint32_t root_of(const Sorter *sorter, uint32_t index)
{
	for (Tie *tie; (tie = tie_at(sorter, index))->parent; index = tie->parent)
		tie->parent = tie_at(sorter, tie->parent)->parent ?: tie->parent;
	return index;
}

static uint32_t file_tie(Sorter *sorter, const Frame *frame)
{
	uint32_t *path = &sorter->path_of[frame->file];
	uint8_t *anonymous = &sorter->is_anonymous[frame->function];

	if (!*path) {
		g_auto(GStrv) parts = path_without_versions(dict_string(sorter->dict, frame->file));
		g_autofree char *joined = g_strjoinv("/", parts);
		*path = dict_add_string(sorter->paths, joined);
	}
	if (is_script(frame) && !*anonymous)
		*anonymous = 1 + is_anonymous(sorter->dict, frame);
	return tie_of(sorter, frame, TIE_FILE, *path,
		      is_script(frame) && *anonymous > 1 ? frame->start_line : 0);
}

static uint32_t tie_frame(Sorter *sorter, const Frame *frame)
{
	uint32_t file = root_of(sorter, file_tie(sorter, frame));

	if (is_script(frame))
		return file;
	uint32_t start = root_of(sorter, tie_of(sorter, frame, TIE_START, 0, frame->start_line));
	if (start != file)
		tie_at(sorter, MAX(start, file))->parent = MIN(start, file);
	return file;
}

// A line before the start wraps around, and so comes last.
static uint32_t lines_from_start(const Dict *dict, uint32_t frame)
{
	return dict_frame(dict, frame)->line - dict_frame(dict, frame)->start_line;
}

static void offer_definition(Sorter *sorter, uint32_t tie, uint32_t frame)
{
	const Dict *dict = sorter->dict;
	uint32_t name = tie_of(sorter, dict_frame(dict, frame), TIE_NAME, 0, 0);
	Tie *root = tie_at(sorter, root_of(sorter, tie));

	tie_at(sorter, name)->functions += !root->definition;
	if (!root->definition ||
	    lines_from_start(dict, frame) < lines_from_start(dict, root->definition))
		root->definition = frame;
}

// For each name, whether its frames have more than one file or start. Few do. Caller frees.
static bool *find_varied_names(const Dict *dict)
{
	g_autofree uint32_t *firsts = g_new0(uint32_t, dict->strings->len);
	bool *is_varied = g_new0(bool, dict->strings->len);

	for (uint32_t i = 1; i < dict->frames.count; i++) {
		const Frame *frame = dict_frame(dict, i);
		if (!has_source(frame))
			continue;
		firsts[frame->function] = firsts[frame->function] ?: i;
		const Frame *first = dict_frame(dict, firsts[frame->function]);
		is_varied[frame->function] |= frame->file != first->file ||
					      frame->start_line != first->start_line;
	}
	return is_varied;
}

static void sort_frames(Sorter *sorter, uint32_t *definitions)
{
	const Dict *dict = sorter->dict;
	g_autofree bool *is_varied = find_varied_names(dict);
	g_autofree uint32_t *ties = g_new0(uint32_t, dict->frames.count);

	for (uint32_t i = 0; i < dict->frames.count; i++) {
		const Frame *frame = dict_frame(dict, i);
		definitions[i] = has_source(frame) ? i : 0;
		ties[i] = definitions[i] && is_varied[frame->function] ? tie_frame(sorter, frame) :
									 0;
	}
	for (uint32_t i = 1; i < dict->frames.count; i++)
		if (ties[i])
			offer_definition(sorter, ties[i], i);
	for (uint32_t i = 1; i < dict->frames.count; i++) {
		if (!ties[i])
			continue;
		uint32_t name = tie_of(sorter, dict_frame(dict, i), TIE_NAME, 0, 0);
		definitions[i] = tie_at(sorter, root_of(sorter, ties[i]))->definition |
				 (tie_at(sorter, name)->functions > 1 ? HAS_NAMESAKE : 0);
	}
}

static void find_definitions(const Dict *dict)
{
	g_autoptr(GArray) ties = array_new(Tie);
	g_autoptr(Dict) paths = dict_new();
	g_autofree uint32_t *path_of = g_new0(uint32_t, dict->strings->len);
	g_autofree uint8_t *anonymous = g_new0(uint8_t, dict->strings->len);
	Sorter sorter = { dict, {}, ties, paths, path_of, anonymous };

	intern_init(&sorter.keys, sizeof(TieKey));
	g_array_set_size(dict->definitions, dict->frames.count);
	sort_frames(&sorter, (uint32_t *)dict->definitions->data);
	intern_clear(&sorter.keys);
}

static uint32_t definition_of(const Dict *dict, uint32_t frame)
{
	if (dict->definitions->len != dict->frames.count)
		find_definitions(dict);
	return g_array_index(dict->definitions, uint32_t, frame);
}

bool frame_has_namesake(const Dict *dict, uint32_t frame)
{
	return definition_of(dict, frame) & HAS_NAMESAKE;
}

uint32_t frame_definition(const Dict *dict, uint32_t frame)
{
	return definition_of(dict, frame) & ~HAS_NAMESAKE;
}

uint32_t function_number(const Dict *dict, uint32_t frame)
{
	uint32_t definition = definition_of(dict, frame);

	return definition & HAS_NAMESAKE ? definition : dict_frame(dict, frame)->function;
}

uint64_t function_key(const Dict *dict, uint32_t frame)
{
	return (uint64_t)dict_module(dict, dict_frame(dict, frame)->module)->path << 32 |
	       function_number(dict, frame);
}

bool frame_is_closure(const Dict *dict, uint32_t index)
{
	const Frame *frame = dict_frame(dict, index);

	return is_script(frame) && frame->start_line && is_anonymous(dict, frame);
}

char *frame_defined_in(const Dict *dict, uint32_t frame)
{
	if (!frame_has_namesake(dict, frame))
		return NULL;
	const Frame *definition = dict_frame(dict, frame_definition(dict, frame));
	const char *file = dict_string(dict, definition->file);

	return frame_is_closure(dict, frame) ?
		       g_strdup_printf("%s:%u", file, definition->start_line) :
		       g_strdup(file);
}

char *frame_home(const Dict *dict, uint32_t frame)
{
	const Module *module = dict_module(dict, dict_frame(dict, frame)->module);

	return frame_defined_in(dict, frame) ?: g_strdup(dict_string(dict, module->path));
}

char *frame_name_without_line(const Dict *dict, uint32_t index)
{
	const Frame *frame = dict_frame(dict, index);
	const char *name = dict_string(dict, frame->function), *colon = strrchr(name, ':');
	char *end;

	if (!is_script(frame) || !frame->file || !frame->start_line || !colon ||
	    g_ascii_strtoull(colon + 1, &end, 10) != frame->start_line)
		return NULL;
	return g_strdup_printf("%.*s%s", (int)(colon - name), name, end);
}
