#include "classify/owner.h"

#include "base/text.h"
#include "classify/language.h"
#include "classify/library.h"

#include <string.h>

struct Owners {
	const Dict *dict;
	uint8_t *frames, *modules; // CodeKind
	bool *has_lines;	   // for each module
	Languages *languages;
};

bool thread_is_ours(const Dict *dict, uint32_t thread)
{
	const char *name = dict_label(dict, thread, LABEL_COMM);

	return !strcmp(name, "dwell") || !strcmp(name, "dwell-worker");
}

Owners *owners_new(const Dict *dict)
{
	Owners owners = { dict, g_malloc0(dict->frames.count), g_malloc0(dict->modules.count),
			  g_new0(bool, dict->modules.count), languages_new(dict) };

	for (uint32_t i = 1; i < dict->frames.count; i++)
		owners.has_lines[dict_frame(dict, i)->module] |= dict_frame(dict, i)->line > 0;
	return g_memdup2(&owners, sizeof(owners));
}

void owners_free(Owners *owners)
{
	g_free(owners->frames);
	g_free(owners->modules);
	g_free(owners->has_lines);
	languages_free(owners->languages);
	g_free(owners);
}

CodeKind code_kind_of_module(const char *path)
{
	// Deeper directories hold one program's own libraries and plugins.
	static const char shared[] =
		"/lib /lib64 /lib/*-linux-* /usr/lib /usr/lib64 /usr/lib/*-linux-*";
	g_autofree char *directory = g_path_get_dirname(path);
	const LanguageTraits *language = language_run_by(path);

	// An interpreter is the program for as long as none of its scripts shows.
	bool is_runtime = language && !language->library_is_interpreter && strstr(path, ".so");
	if (is_runtime || library_of(path) || text_matches_glob("[*]", path))
		return CODE_RUNTIME;
	const char *last = text_basename(directory);
	return strstr(path, ".so") && text_matches_glob(shared, directory) &&
			       (g_str_has_prefix(last, "lib") || strstr(last, "-linux-")) ?
		       CODE_SYSTEM_LIBRARY :
		       CODE_PROGRAM;
}

// By its function and source file. CODE_PROGRAM if those say nothing.
static CodeKind code_kind_of_name(const Dict *dict, Languages *languages, const Frame *frame)
{
	FrameName name = { dict_string(dict, frame->function), dict_string(dict, frame->file),
			   !frame->file && (frame->flags & FRAME_MANAGED || !frame->module) };
	bool is_dependency = false;

	if (!frame->function || frame->flags & (FRAME_KERNEL | FRAME_MARKER))
		return CODE_RUNTIME;
	each_language(traits) {
		if (traits->is_surely_library && traits->is_surely_library(&name))
			return CODE_RUNTIME;
		if (traits->is_library && traits->is_library(&name) &&
		    frame_may_be_in(languages, frame, traits->language))
			return CODE_RUNTIME;
		is_dependency |= traits->is_dependency && traits->is_dependency(&name);
	}
	return is_dependency ? CODE_DEPENDENCY : CODE_PROGRAM;
}

CodeKind code_kind_of_script(const Dict *dict, const Frame *frame)
{
	g_autoptr(Languages) languages = languages_new(dict);

	return stated_language(dict, frame) ? code_kind_of_name(dict, languages, frame) :
					      CODE_RUNTIME;
}

static CodeKind code_kind_of_frame(Owners *owners, uint32_t index)
{
	const Dict *dict = owners->dict;
	const Frame *frame = dict_frame(dict, index);
	CodeKind by_name = code_kind_of_name(dict, owners->languages, frame);

	if (by_name != CODE_PROGRAM)
		return by_name;
	if (!frame->module)
		return frame->flags & FRAME_UNNAMED ? CODE_RUNTIME : CODE_PROGRAM;
	if (!owners->modules[frame->module])
		owners->modules[frame->module] = code_kind_of_module(
			dict_string(dict, dict_module(dict, frame->module)->path));
	// In a program that has lines, code without them came from a static library.
	if (owners->has_lines[frame->module] && !frame->file)
		return MIN(owners->modules[frame->module], CODE_SYSTEM_LIBRARY);
	return owners->modules[frame->module];
}

CodeKind owners_kind(Owners *owners, uint32_t frame)
{
	if (!owners->frames[frame])
		owners->frames[frame] = code_kind_of_frame(owners, frame);
	return owners->frames[frame];
}

uint32_t owners_find_own(Owners *owners, uint32_t stack)
{
	uint32_t best = stack;

	for (int most = -1; stack; stack = dict_stack(owners->dict, stack)->parent) {
		uint32_t index = dict_stack(owners->dict, stack)->frame;
		uint32_t flags = dict_frame(owners->dict, index)->flags;
		int merit = flags & (FRAME_KERNEL | FRAME_MARKER) ?
				    0 :
				    4 * (int)owners_kind(owners, index) +
					    (flags & FRAME_MANAGED ? 2 : 0) +
					    !(flags & FRAME_UNNAMED);
		if (merit > most) {
			most = merit;
			best = stack;
		}
	}
	return best;
}

bool function_names_wait(const char *function)
{
	static GRegex *words;

	if (g_once_init_enter(&words))
		g_once_init_leave(
			&words,
			g_regex_new(
				"(?:(?<![A-Za-z])(?i:wait|lock|sleep|park|futex|latch)|"
				"Wait|Lock|Sleep|Park|Latch)(?![a-z])|(?:timed|nano|clock)(?:wait|sleep)",
				G_REGEX_RAW, 0, NULL));
	return g_regex_match(words, function, 0, NULL);
}

uint32_t owners_find_waiter(Owners *owners, uint32_t stack)
{
	const Dict *dict = owners->dict;
	uint32_t best = owners_find_own(owners, stack);

	for (uint32_t at = best; at; at = dict_stack(dict, at)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, at)->frame);
		if (function_names_wait(dict_string(dict, frame->function)))
			best = at;
		else if (at == best || !(frame->flags & FRAME_UNNAMED))
			break;
	}
	return best;
}

CodeLevel code_level(const Frame *frame)
{
	if (frame->flags & FRAME_MARKER)
		return LEVEL_MARKER;
	return frame->flags & FRAME_KERNEL  ? LEVEL_KERNEL :
	       frame->flags & FRAME_MANAGED ? LEVEL_SCRIPT :
					      LEVEL_USER;
}
