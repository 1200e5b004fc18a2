#include "workers/roles.h"

#include "elf/object_worker.h"
#include "proc/helper.h"
#include "proc/runtime_helper.h"
#include "zoom/code.h"

#include <string.h>

void run_if_worker(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], "worker") != 0)
		return;
	if (!strcmp(argv[2], HELPER_ROLE))
		helper_main();
	if (!strcmp(argv[2], RUNTIME_ROLE))
		runtime_helper_main();
	if (!strcmp(argv[2], ZOOM_ROLE))
		code_prepare();
	object_service_main();
}
