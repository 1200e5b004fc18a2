#include "classify/language.h"

#include "base/text.h"
#include "classify/library.h"

#include <string.h>

struct Languages {
	const Dict *dict;
	uint32_t *modules; // a bit for each Language of each; NULL until a name needs them
	uint32_t all;
};

Languages *languages_new(const Dict *dict)
{
	return g_memdup2(&(Languages){ dict }, sizeof(Languages));
}

void languages_free(Languages *languages)
{
	g_free(languages->modules);
	g_free(languages);
}

Language language_of_file(const char *path)
{
	const char *ending = strrchr(text_basename(path), '.');

	each_language(traits)
		if (ending && traits->endings && text_matches_glob(traits->endings, ending))
			return traits->language;
	return LANGUAGE_UNKNOWN;
}

static Language language_of_name(const char *function)
{
	each_language(traits)
		if (traits->has_name && traits->has_name(function))
			return traits->language;
	return LANGUAGE_UNKNOWN;
}

Language stated_language(const Dict *dict, const Frame *frame)
{
	return frame->language ?: language_of_file(dict_string(dict, frame->file));
}

static void survey(Languages *languages)
{
	const Dict *dict = languages->dict;
	g_autoptr(GHashTable) seen = idmap_new(NULL);

	languages->modules = g_new0(uint32_t, dict->modules.count);
	for (uint32_t i = 1; i < dict->modules.count; i++) {
		const LanguageTraits *traits =
			language_run_by(dict_string(dict, dict_module(dict, i)->path));
		languages->modules[i] = traits ? 1u << traits->language : 0;
	}
	for (uint32_t i = 1; i < dict->frames.count; i++) {
		const Frame *frame = dict_frame(dict, i);
		if (!(frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_UNNAMED)) &&
		    g_hash_table_add(seen, ID((uint64_t)frame->module << 32 | frame->function)))
			languages->modules[frame->module] |=
				1u
				<< (stated_language(dict, frame) ?:
					    language_of_name(dict_string(dict, frame->function)));
	}
	for (uint32_t i = 0; i < dict->modules.count; i++)
		languages->all |= languages->modules[i];
}

bool frame_may_be_in(Languages *languages, const Frame *frame, Language language)
{
	Language stated = stated_language(languages->dict, frame);

	if (stated)
		return stated == language;
	if (!languages->modules)
		survey(languages);
	return 1u << language &
	       (!frame->module || frame->flags & FRAME_MANAGED ? languages->all :
								 languages->modules[frame->module]);
}
