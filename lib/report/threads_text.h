#pragma once
#include "report/parts.h"

void threads_print(Page *page, const json_t *report);
