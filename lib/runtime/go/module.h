// Finds Go's tables in a binary, by way of the runtime's record of the module. That record's fields
// move between releases, so each is recognised by what it points at. Only workers use this.
#pragma once
#include "elf/image.h"
#include "runtime/go/gotab.h"

// The table borrows from image. If it is Go and less than everything was found, shortfall is set to
// a static text that says what is missing.
bool go_module_find(const Image *image, GoTable *table, const char **shortfall);
