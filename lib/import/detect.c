// Chooses the reader.
#include "import/import.h"

#include "base/text.h"
#include "import/readers.h"

#include <string.h>

#define KNOWN "a dwell recording, pprof, the text of `perf script`, or folded stacks"

static const struct {
	const char *magic, *verdict;
} strangers[] = {
	{ "PERFILE2", "is perf's binary file; turn it into text with `perf script -i FILE`" },
	{ "\x28\xb5\x2f\xfd", "is packed with zstd; unpack it, or pipe `zstdcat FILE` into dwell" },
	{ "\xfd\x37zXZ", "is packed with xz; unpack it, or pipe `xzcat FILE` into dwell" },
	{ "BZh91AY&SY", "is packed with bzip2; unpack it, or pipe `bzcat FILE` into dwell" },
	{ "PK\x03\x04", "is a zip archive; unpack the profile from it" },
	{ "{\"", "is JSON, which dwell does not import; give it " KNOWN },
	{ "heap profile: ", "is Go's text form; fetch it again without ?debug=" },
	{ "goroutine profile: ", "is Go's text form; fetch it again without ?debug=" },
	{ "--- contention:", "is Go's text form; fetch it again without ?debug=" },
	{ "--- mutex:", "is Go's text form; fetch it again without ?debug=" },
};

static bool read_text(Import *import, char *text, GError **err)
{
	if (!text[strspn(text, " \t\n")])
		return fail(err, ERROR_FAILED, "%s is empty; check the command that wrote it",
			    import->name);
	return is_perf_script(text) ? perf_script_read(import, text, err) :
				      folded_read(import, text, err);
}

// pprof always holds a zero byte, the length of its first string, and so is never text.
static bool read_any(Import *import, const char *data, size_t size, GError **err)
{
	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++)
		if (size >= strlen(strangers[i].magic) &&
		    !memcmp(data, strangers[i].magic, strlen(strangers[i].magic)))
			return fail(err, ERROR_FAILED, "%s %s", import->name, strangers[i].verdict);

	g_autofree char *text = text_decode(data, size);
	if (text)
		return read_text(import, text, err);
	g_autoptr(GError) error = NULL;
	if (pprof_read(import, (const uint8_t *)data, size, &error))
		return true;
	if (error)
		return g_propagate_error(err, g_steal_pointer(&error)), false;
	return fail(err, ERROR_FAILED,
		    "%s is not " KNOWN ", or it is damaged; if it is text, save it as UTF-8",
		    import->name);
}

Profile *import_parse(GBytes *bytes, const char *name, GError **err)
{
	g_auto(Import) import = import_begin(name);

	return read_any(&import, g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes),
			err) ?
		       import_end(&import) :
		       NULL;
}
