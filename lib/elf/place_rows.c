#include "elf/place_rows.h"

#include "base/worker.h"

#include <string.h>

guint32 place_rows_add_text(GByteArray *texts, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);
	guint32 at = texts->len;

	g_byte_array_append(texts, (const guint8 *)valid, strlen(valid) + 1);
	return at;
}

GVariant *place_rows_pack(const GArray *rows, const GByteArray *texts)
{
	return g_variant_new("(@*@ay)",
			     g_variant_new_fixed_array(G_VARIANT_TYPE(PLACE_ROW_TYPE), rows->data,
						       rows->len, sizeof(PlaceRow)),
			     bytes_value(texts->data, texts->len));
}

bool place_rows_unpack(GVariant *reply, size_t offset_count, PlaceRows *places)
{
	g_autoptr(GVariant) rows = g_variant_get_child_value(reply, 0);
	g_autoptr(GVariant) texts = g_variant_get_child_value(reply, 1);
	size_t answered = 0;

	places->rows = g_variant_get_fixed_array(rows, &places->row_count, sizeof(PlaceRow));
	places->texts = g_variant_get_fixed_array(texts, &places->text_bytes, 1);
	for (size_t i = 0; i < places->row_count; i++) {
		size_t index = places->rows[i].index;
		if (index != answered && index + 1 != answered)
			return false;
		answered = index + 1;
	}
	return answered == offset_count;
}

const char *place_rows_text(const PlaceRows *places, guint32 at)
{
	const char *end = NULL;

	if (at >= places->text_bytes)
		return "";
	g_utf8_validate_len(places->texts + at, places->text_bytes - at, &end);
	return end < places->texts + places->text_bytes && !*end ? places->texts + at : "";
}
