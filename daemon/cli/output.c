#include "cli/output.h"

#include "formats/json_text.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define PLAIN_WIDTH 100
#define MIN_WIDTH 60
#define MAX_WIDTH 200

static bool write_all(FILE *out, const void *bytes, size_t size, GError **err)
{
	if ((!size || fwrite(bytes, size, 1, out) == 1) && !fflush(out))
		return true;
	return fail(err, ERROR_FAILED, "cannot write the output: %s; check where it goes",
		    g_strerror(errno));
}

Page output_page(FILE *out, GString *text)
{
	struct winsize size = {};
	bool is_terminal = !ioctl(fileno(out), TIOCGWINSZ, &size);

	return (Page){
		.text = text,
		.colour = is_terminal && !*(g_getenv("NO_COLOR") ?: "") &&
			  g_strcmp0(g_getenv("TERM"), "dumb") != 0,
		.width = size.ws_col ? CLAMP(size.ws_col, MIN_WIDTH, MAX_WIDTH) : PLAIN_WIDTH,
	};
}

bool output_report(FILE *out, const Report *report, const json_t *json, GError **err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	Page page = output_page(out, text);

	report_print(report, json, &page);
	return write_all(out, text->str, text->len, err);
}

// As ASCII, because some other characters reorder a line or hide in it.
bool output_json(const json_t *json, GError **err)
{
	g_autoptr(GString) text = g_string_new(NULL);

	json_append(text, json, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	g_string_append_c(text, '\n');
	return write_all(stdout, text->str, text->len, err);
}

bool output_bytes(FILE *out, GBytes *bytes, bool is_private, GError **err)
{
	struct stat status;

	out = out ?: stdout;
	if (is_private && !fstat(fileno(out), &status) && S_ISREG(status.st_mode) &&
	    status.st_mode & 077 && fchmod(fileno(out), status.st_mode & 0700))
		return fail(
			err, ERROR_FAILED,
			"cannot keep others from reading the output: %s; write to a file of your own",
			g_strerror(errno));
	return write_all(out, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), err);
}
