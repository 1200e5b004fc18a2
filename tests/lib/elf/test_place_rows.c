// What a subverted worker might answer.
#include "test.h"

#include "elf/place_rows.h"

// Each digit is a row's index.
static GVariant *reply_of(const char *indexes, const char *text, size_t text_bytes)
{
	g_autoptr(GArray) rows = array_new(PlaceRow);
	g_autoptr(GByteArray) texts = g_byte_array_new();

	for (const char *digit = indexes; *digit; digit++)
		g_array_append_vals(rows, &(PlaceRow){ .index = *digit - '0' }, 1);
	g_byte_array_append(texts, (const guint8 *)text, text_bytes);
	return g_variant_ref_sink(place_rows_pack(rows, texts));
}

static bool answers_three(const char *indexes)
{
	g_autoptr(GVariant) reply = reply_of(indexes, "", 1);
	return place_rows_unpack(reply, 3, &(PlaceRows){});
}

TEST(a_workers_reply_must_have_rows_for_each_offset_in_order)
{
	static const char *const wrong[] = { "", "01", "12", "02", "0123", "021", "0120", "/012" };

	g_assert_true(answers_three("012"));
	g_assert_true(answers_three("0001122"));
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		g_assert_false(answers_three(wrong[i]));
}

TEST(a_workers_text_is_empty_unless_it_is_valid_and_ends_within_the_reply)
{
	static const char texts[] = "main\0b\xff\0endless";
	static const guint32 wrong[] = { 5, 8, sizeof(texts) - 1, G_MAXUINT32 };
	g_autoptr(GVariant) reply = reply_of("0", texts, sizeof(texts) - 1);
	PlaceRows places;

	g_assert_true(place_rows_unpack(reply, 1, &places));
	g_assert_cmpstr(place_rows_text(&places, 0), ==, "main");
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		g_assert_cmpstr(place_rows_text(&places, wrong[i]), ==, "");
}
