// Remembers how the names on one page were shortened, so that two different ones never look alike:
// the later one gets a number, as in "Cache<...>::find #2".
#pragma once
#include <glib.h>

typedef struct ShortNames ShortNames;

ShortNames *short_names_new(void);
void short_names_free(ShortNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShortNames, short_names_free)

// As text_safe(), which is all that it does if names is NULL. Caller frees.
char *short_names_fit(ShortNames *names, const char *text, int width);
