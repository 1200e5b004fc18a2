#include "raw.h"

#include "base/fd.h"
#include "proc/files.h"

#include <fcntl.h>
#include <string.h>

int raw_open_debug(void *unused, const Binary *binary, const char *path)
{
	return open_beneath("/", path);
}

struct record *raw_read(FILE *file, Binaries *binaries)
{
	struct record head;
	if (fread(&head, sizeof(head), 1, file) != 1)
		return NULL;

	struct record *record = g_malloc(head.size);
	*record = head;
	if (head.size > sizeof(head) && fread(record + 1, head.size - sizeof(head), 1, file) != 1)
		g_error("the last record is cut short");
	// The guest saw this machine's files, but had its own vDSO.
	struct map_record *map = (void *)record;
	if (head.type == RECORD_MAP && map->binary)
		map->binary = binaries_add(
			binaries, open(strcmp(map->path, "[vdso]") ? map->path : "vdso", O_RDONLY),
			map->path, 0);
	return record;
}

Kallsyms *raw_kallsyms(void)
{
	g_autoptr(FILE) symbols = fopen("kallsyms", "re");
	g_autofree char *modules = NULL;

	g_file_get_contents("modules", &modules, NULL, NULL);
	return kallsyms_parse(symbols, modules ?: "");
}
