#pragma once
#include <stdint.h>

enum { LOG_POINTS = 12, POINTS = 1 << LOG_POINTS };

typedef struct {
	int32_t re, im;
} Point;

void fft(Point *points);
