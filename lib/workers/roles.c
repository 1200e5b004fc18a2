#include "workers/roles.h"

#include "proc/host_helper.h"
#include "runtime/memory_readers.h"
#include "zoom/zoom_worker.h"

#include <string.h>

static const struct {
	const char *name;
	void (*main)(void);
} roles[] = {
	// These keep their privileges, and only fetch.
	{ HELPER_ROLE, helper_main },
	{ RUNTIME_HELPER_ROLE, runtime_helper_main },
	// These parse, in a sandbox. So does any other role, which reads binaries and no more.
	{ RUNTIME_DECODER_ROLE, runtime_decoder_main },
	{ READER_ROLE, reader_main },
	{ ZOOM_ROLE, zoom_worker_main },
};

void run_if_worker(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], "worker") != 0)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (!strcmp(argv[2], roles[i].name))
			roles[i].main();
	object_worker_main(runtimes_open_table, NULL, 0);
}
