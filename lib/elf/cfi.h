// Unwind rules from an image's .eh_frame and .debug_frame.
#pragma once
#include "elf/image.h"
#include "unwind/rule.h"

typedef struct Cfi Cfi;

// Borrows image. With may_scan, code that has no tables gets its rules as in scan.h.
Cfi *cfi_new(const Image *image, bool may_scan);
void cfi_free(Cfi *cfi);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cfi, cfi_free)

bool cfi_rule(Cfi *cfi, uint64_t address, Rule *rule);
// Widens the range from start to end, which holds address, to the row of the tables that it is in.
void cfi_rule_extent(Cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);

// Where the function that holds address begins, as far as the tables tell.
bool cfi_function_start(Cfi *cfi, uint64_t address, uint64_t *start);
