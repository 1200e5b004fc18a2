// Runs the records that tests/tools/tap.c saved through the real pipeline, without BPF or root:
//
//     replay DIRECTORY RECORDING
#include "base/fd.h"
#include "host/files.h"
#include "host/roles.h"
#include "ingest/ingest.h"
#include "ingest/naming.h"
#include "store/store.h"

#include <fcntl.h>
#include <string.h>

static int open_debug(void *unused, const Binary *binary, const char *path)
{
	return open_beneath("/", path);
}

static struct record *read_record(FILE *file, Binaries *binaries)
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

static Kallsyms *read_kallsyms(void)
{
	g_autoptr(FILE) symbols = fopen("kallsyms", "re");
	g_autofree char *modules = NULL;

	g_file_get_contents("modules", &modules, NULL, NULL);
	return kallsyms_parse(symbols, modules ?: "");
}

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	g_autoptr(GError) error = NULL;
	g_autoptr(Store) store = store_open(argv[2], STORE_RECORDING, &error);
	g_assert_no_error(error);
	g_assert_cmpint(chdir(argv[1]), ==, 0);

	g_autoptr(Kallsyms) kallsyms = read_kallsyms();
	g_autoptr(FILE) file = fopen("records", "re");
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(Names) names = names_new(binaries, open_debug, NULL);
	g_autoptr(Ingest) ingest = ingest_new(binaries, "replay");
	g_assert_nonnull(file);
	for (struct record *record; (record = read_record(file, binaries)); record_free(record)) {
		g_autoptr(Batch) batch = ingest_record(ingest, record);
		if (!batch || batch->is_warm_up)
			continue;
		batch_name(batch, names, kallsyms);
		store_append(store, batch->profile, clocks_read(), &error);
		g_assert_no_error(error);
		binaries_close_unused(binaries);
		names_tidy(names);
	}
	return 0;
}
