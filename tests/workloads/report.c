// A slow program for the demo: it measures a long string again at each character.
#include "truth.h"

#include <ctype.h>

#define TEXT_BYTES 6000

static char text[TEXT_BYTES + 1];

FRAME static void fill_template(void)
{
	for (size_t i = 0; i < TEXT_BYTES; i++)
		text[i] = (char)('a' + i % 26);
}

FRAME static void shout(char *line)
{
	for (size_t i = 0; i < strlen(line); i++)
		line[i] = (char)toupper(line[i]);
}

FRAME static void render_report(void)
{
	fill_template();
	shout(text);
}

int main(void)
{
	for (;;) {
		render_report();
		select(0, NULL, NULL, NULL, &(struct timeval){ 0, 100000 });
	}
}
