// Unwind rules for code without tables, such as all of musl: found by following the code to its
// returns, and watching what it does to the stack on the way.
#pragma once
#include "elf/image.h"
#include "unwind/rule.h"

// address is that of an instruction, or the last byte of a call. False unless every way to a
// return gives the same frame.
bool scan_rule(const Image *image, uint64_t address, Rule *rule);

// address is that of an instruction.
Landing scan_landing(const Image *image, uint64_t address);
