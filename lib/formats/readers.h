// What the readers of all formats build a profile with.
#pragma once
#include "formats/format.h"
#include "formats/import_limits.h"
#include "model/origin.h"

#define NEGATIVE_VALUES \
	"it has negative values, as a difference does; give both profiles to `dwell diff`"

// A stack within a process.
typedef struct {
	uint32_t process;
	bool is_known, is_leaf;
} ImportPath;

struct Import {
	Profile *profile; // a reader sets its window, if the input gives one
	const char *name;
	size_t line;	       // that is being read, or 0
	const char *raw;       // its text
	GHashTable *demangled; // a symbol to its name, both as strings of the dictionary

	ImportLimits limits;
	uint64_t total, frames, text_bytes, paths;
	GArray *first_paths;	// ImportPath, for each stack
	GHashTable *more_paths; // those of further processes, by process and stack
	GArray *calls;		// uint32_t: room for the frames of the stack at hand
};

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
// The same, with a number after the name if the profile lists that already.
MetricInfo import_unused_metric(const Profile *profile, const char *name, const char *unit);
// Each adds a string to the dictionary. Bytes that are not UTF-8 become escapes such as \xe9.
uint32_t import_text(Import *import, const char *text);
// Demangles C++ and Rust.
uint32_t import_function(Import *import, const char *name);
// Gives it an id, and the names that it lacks.
uint32_t import_thread(Import *import, Thread thread);
uint32_t import_module(Import *import, const char *path, const char *build_id);
// frames (Frame) are leaf first. Sets the sample's stack, and the flags that follow from it. Its
// thread must be set.
bool import_stack(Import *import, const GArray *frames, Sample *sample, GError **err);
// The same in two steps, for a file that lists each frame once.
uint32_t import_frame(Import *import, Frame frame);
bool import_calls(Import *import, const uint32_t *calls, size_t count, Sample *sample,
		  GError **err);
// With SAMPLE_SUM, the sample is at no known time.
bool import_sample(Import *import, Sample sample, GError **err);
