// What language a frame is in. Names such as core::parse or runtime.Start are a library's in one
// language and anybody's in another, so a list of names applies only where this says so.
//
// A frame's source file decides. Without one, the evidence is the rest of its module: the other
// frames' files, and names that only one language's tools write. Frames without a module, as in
// folded stacks or from a JIT, go by the whole profile.
#pragma once
#include "model/dict.h"

// The dictionary must not grow meanwhile.
typedef struct Languages Languages;

Languages *languages_new(const Dict *dict);
void languages_free(Languages *languages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Languages, languages_free)

bool frame_may_be_in(Languages *languages, const Frame *frame, Language language);

// "a.B.f(int)" of "int a.B.f(int)" from the JVM's perf map; "a/B;::f" of "La/B;::f". Borrowed.
const char *java_method(const char *function);
