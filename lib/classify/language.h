// What language a frame is in. Names such as core::parse or runtime.Start are a library's in one
// language and anybody's in another, so a list of names applies only where this says so.
//
// Frame.language decides. Older recordings, imported files and code without debug data lack it, and
// this is the one place that infers it: from the frame's source file, or else from the rest of its
// module, by the other frames' languages and files, and names that only one language's tools write.
// Frames without a module, as in folded stacks or from a JIT, go by the whole profile.
#pragma once
#include "model/dict.h"

// The dictionary must not grow meanwhile.
typedef struct Languages Languages;

Languages *languages_new(const Dict *dict);
void languages_free(Languages *languages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Languages, languages_free)

bool frame_may_be_in(Languages *languages, const Frame *frame, Language language);
// By the frame alone: what it says, or else its file.
Language stated_language(const Dict *dict, const Frame *frame);

// By its ending. Unknown for assembly, or for a C++ header without one.
Language language_of_file(const char *path);
