// `dwell record`, which also saves its raw records for tests/tools/replay.c:
//
//     tap DIRECTORY record OPTION...
//
// They hold stack bytes and paths, so they are made during a test run and never kept.
#include "base/fd.h"
#include "cli/commands.h"
#include "cli/record.h"
#include "elf/binary.h"
#include "proc/files.h"
#include "workers/roles.h"

#include <fcntl.h>

static FILE *records;

static void save_record(const struct record *record)
{
	fwrite(record, record->size, 1, records);
}

static void save_file(const char *directory, const char *name, int from)
{
	auto_fd fd = from;
	g_autofree char *path = g_build_filename(directory, name, NULL);

	lseek(fd, 0, SEEK_SET);
	g_autoptr(GString) bytes = read_up_to(fd, SIZE_MAX);
	if (!bytes || !g_file_set_contents(path, bytes->str, (gssize)bytes->len, NULL))
		g_error("cannot save %s", path);
}

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	g_autofree char *path = g_build_filename(argv[1], "records", NULL);

	save_file(argv[1], "kallsyms", open("/proc/kallsyms", O_RDONLY));
	save_file(argv[1], "modules", open("/proc/modules", O_RDONLY));
	save_file(argv[1], "vdso", vdso_open());
	records = fopen(path, "we");
	int status = record_with_tap(argc - 2, argv + 2, save_record);
	return fclose(records) ? EXIT_FAILURE : status;
}
