// Runs the records that tests/tools/tap.c saved through the real pipeline, without BPF or root:
//
//     replay DIRECTORY RECORDING [host]
//
// They are taken to be of one command, unless the last word says otherwise.
#include "raw.h"

#include "base/fd.h"
#include "ingest/ingest.h"
#include "ingest/naming.h"
#include "judge/judge.h"
#include "store/store.h"
#include "workers/roles.h"

int main(int argc, char **argv)
{
	run_if_worker(argc, argv);
	g_autoptr(GError) error = NULL;
	g_autoptr(Store) store = store_open(argv[2], STORE_RECORDING, &error);
	g_assert_no_error(error);
	g_assert_cmpint(chdir(argv[1]), ==, 0);

	g_autoptr(Kallsyms) kallsyms = raw_kallsyms();
	g_autoptr(FILE) file = fopen("records", "re");
	g_autoptr(Binaries) binaries = binaries_new();
	g_autoptr(Symbolizer) symbolizer = symbolizer_new(binaries, raw_open_debug, NULL);
	g_autoptr(Namer) namer = namer_new(symbolizer);
	g_autoptr(Ingest) ingest = ingest_new(binaries, "replay", MICROSECOND);
	g_autoptr(Judge) judge = judge_new(argc < 4);
	g_assert_nonnull(file);
	for (struct record *record; (record = raw_read(file, binaries)); record_free(record)) {
		g_autoptr(Batch) batch = ingest_record(ingest, record);
		if (!batch || batch->is_warm_up)
			continue;
		namer_name(namer, batch, kallsyms);
		judge_chunk(judge, batch->profile, batch->waits, batch->tasks);
		store_append(store, batch->profile, clocks_read(), &error);
		g_assert_no_error(error);
		binaries_close_unused(binaries);
		symbolizer_tidy(symbolizer);
	}
	return 0;
}
