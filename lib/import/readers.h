// A reader for each format, and what they build a profile with.
#pragma once
#include "profile/origin.h"

#define MAX_IMPORT_SAMPLES 5000000
#define MAX_IMPORT_DEPTH 16384
// Leaves the store room to add weights and times.
#define MAX_IMPORT_TOTAL (1ULL << 56)
#define MAX_IMPORT_TIME_NS (1LL << 61)

typedef struct {
	Profile *profile; // a reader sets its window, if the input gives one
	const char *name;
	size_t line;	 // that is being read, or 0
	const char *raw; // its text
	uint64_t total;
} Import;

Import import_begin(const char *name);
void import_clear(Import *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)
// Hands over the profile.
Profile *import_end(Import *import);

// Sets err to the cause, after the file's name and any line. Yields false.
#define import_fail(import, err, ...) (import_set_error(import, err, __VA_ARGS__), false)
void import_set_error(const Import *import, GError **err, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

// Cuts the next line off text, without its trailing blanks. NULL after the last.
char *import_line(Import *import, char **text);

bool import_metric(Import *import, const MetricInfo *info, GError **err);
// One whose samples are SAMPLE_EXTRA, even if it has a built-in metric's name.
MetricInfo extra_metric(const char *name, const char *unit);
// Gives it an id, and the names that it lacks.
uint32_t import_thread(Import *import, Thread thread);
uint32_t import_module(Import *import, const char *path, const char *build_id);
// frames (Frame) are leaf first. Sets the sample's stack, and the flags that follow from it.
bool import_stack(Import *import, const GArray *frames, Sample *sample, GError **err);
// With SAMPLE_SUM, the sample is at no known time.
bool import_sample(Import *import, Sample sample, GError **err);

// Fails without setting err if the bytes are not pprof at all.
bool pprof_read(Import *import, const uint8_t *data, size_t size, GError **err);
// These change text.
bool is_perf_script(const char *text);
bool perf_script_read(Import *import, char *text, GError **err);
bool folded_read(Import *import, char *text, GError **err);
