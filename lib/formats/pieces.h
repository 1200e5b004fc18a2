// Parts of a line of text, for parsers that leave the line as it is.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define DIGITS G_CSET_DIGITS
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t"

typedef struct {
	const char *text;
	size_t length;
} Piece;

static inline const char *piece_end(Piece piece)
{
	return piece.text + piece.length;
}

static inline Piece trimmed(const char *from, const char *to)
{
	while (from < to && strchr(BLANKS, *from))
		from++;
	while (to > from && strchr(BLANKS, to[-1]))
		to--;
	return (Piece){ from, to - from };
}

static inline Piece next_word(const char *text)
{
	text += strspn(text, BLANKS);
	return (Piece){ text, strcspn(text, BLANKS) };
}

static inline Piece last_word(const char *from, const char *to)
{
	const char *end = piece_end(trimmed(from, to)), *start = end;

	while (start > from && !strchr(BLANKS, start[-1]))
		start--;
	return (Piece){ start, end - start };
}

static inline bool is_all(Piece piece, const char *letters)
{
	return piece.length && strspn(piece.text, letters) >= piece.length;
}

static inline bool take_ending(Piece *piece, const char *ending)
{
	size_t length = strlen(ending);
	bool has = piece->length >= length && !memcmp(piece_end(*piece) - length, ending, length);

	piece->length -= has ? length : 0;
	return has;
}

// Takes "MARK" and the letters after it off the end. Returns where those begin, or NULL.
static inline const char *take_tail(Piece *piece, const char *mark, const char *letters)
{
	Piece rest = *piece;

	while (rest.length && strchr(letters, piece_end(rest)[-1]))
		rest.length--;
	const char *tail = piece_end(rest);
	if (rest.length == piece->length || !take_ending(&rest, mark))
		return NULL;
	*piece = rest;
	return tail;
}
