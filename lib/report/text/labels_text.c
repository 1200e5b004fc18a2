#include "report/text/printers.h"

#define LABEL_WIDTH 16

static void print_values(Page *page, const char *label, const json_t *values)
{
	page_text(page, STYLE_BOLD, label, LABEL_WIDTH);
	json_each(value, values) {
		g_autofree char *safe = text_safe(json_string_value(value) ?: "", 0);
		if (value != json_array_get(values, 0))
			page_printf(page, STYLE_PLAIN,
				    g_utf8_strlen(safe, -1) + 3 > page_room(page) ? ",\n" : ", ");
		page_pad(page, LABEL_WIDTH);
		page_printf(page, STYLE_PLAIN, "%s", safe);
	}
	page_printf(page, STYLE_PLAIN, "\n");
}

void labels_print(Page *page, const json_t *report)
{
	const char *label;
	json_t *values;

	json_object_foreach(json_object_get(report, "labels"), label, values)
		if (json_array_size(values))
			print_values(page, label, values);
	page_omitted(page, report, "values");
}
