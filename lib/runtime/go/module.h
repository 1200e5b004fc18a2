// Finds Go's tables in a binary, by way of the runtime's record of the module. That record's fields
// move between releases, so each is recognised by what it points at. Only workers use this.
#pragma once
#include "elf/code_table.h"

OpenCodeTable go_module_open;
