// What a frame's name says about its source.
#pragma once
#include "model/dict.h"

// The word that defines the function, such as "add" for "ns::List<int>::add". NULL for one that
// has none, such as a lambda. Caller frees.
char *source_name(const char *function);

// "shop/Cart.java" for "shop.Cart$Line.total"; NULL if the name cannot be a Java method's.
// Caller frees.
char *java_file(const char *function);

// For each frame, the string of the path to look for, or 0. Java's profilers give a file's name
// without its package, or none at all. Caller frees.
uint32_t *frame_files(Dict *dict);
