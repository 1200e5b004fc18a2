// A model's answers, by the content of the question. A slot for each of 4,096 hash prefixes bounds
// the size. It is only a cache, so it fails silently.
#pragma once

// NULL if it has none. Caller frees.
char *cache_get(const char *dir, const char *question);
void cache_put(const char *dir, const char *question, const char *answer);
