// Formats that dwell knows and does not read, so that it can say what a file is and what to do.
#include "convert/foreign.h"

#include "convert/format_table.h"

#define HEAD_BYTES 4096

#define UNPACK(tool) "unpack it, or pipe `" tool " FILE` into dwell"
#define BY_PPROF "convert it with `go tool pprof -proto PROGRAM FILE > out.pb.gz`"
#define FROM_GO "fetch it again without ?debug="
#define BY_INFERNO(kind) "fold it with `inferno-collapse-" kind " FILE`"
#define BY_FLAMEGRAPH(kind) "fold it with FlameGraph's stackcollapse-" kind ".pl"
#define BY_SPEEDSCOPE "open it in speedscope"
#define JSON "\\s*(\\[\\s*)?\\{\\s*(?=\")"
#define JSON_WITH(keys) JSON "(?s:.*?)\"(" keys ")\"\\s*:"
#define HEAP_HEADER "heap profile: *\\d+: *\\d+ *\\[ *\\d+: *\\d+ *\\] *@ *"

// Each pattern must match at the file's start, and can match no file that dwell reads.
static const struct {
	const char *pattern, *what;
	const char *remedy; // NULL if there is only the list of what dwell reads
} others[] = {
	{ "PERFILE2|2ELIFREP|PERFFILE", "perf's binary file",
	  "turn it into text with `perf script -i FILE`" },
	{ "\\x28\\xb5\\x2f\\xfd", "packed with zstd", UNPACK("zstdcat") },
	{ "\\xfd7zXZ", "packed with xz", UNPACK("xzcat") },
	{ "BZh[1-9]1AY&SY", "packed with bzip2", UNPACK("bzcat") },
	{ "\\x04\\x22\\x4d\\x18", "packed with lz4", UNPACK("lz4cat") },
	{ "PK\\x03\\x04|7z\\xbc\\xaf", "a zip archive", "unpack the profile from it" },
	{ "(?s).{257}ustar[\\x00 ]", "a tar archive", "unpack the profile from it" },
	{ "\\x7fELF", "a program or a core dump", "name a recording or a profile" },
	{ "FLR\\x00", "a Java Flight Recorder (JFR) file",
	  "convert it with async-profiler's `jfrconv -o collapsed FILE`" },
	{ "JAVA PROFILE 1\\.", "a Java heap dump (HPROF)", "open it in a heap analyzer" },
	{ "Nettrace[\\x00-\\x1f]", "a .NET trace (nettrace)", "open it in PerfView" },
	{ "go 1\\.\\d+ trace\\x00", "a Go execution trace",
	  "take a profile from it with `go tool trace -pprof=sched FILE`" },
	{ "gmon\\x01\\x00", "gprof's gmon.out", "read it with `gprof PROGRAM FILE`" },
	{ "SIMPLEPERF\\x01", "a simpleperf report", "use simpleperf's pprof_proto_generator.py" },
	{ "\\x17\\x08Dtracing", "trace-cmd's binary file", "record with `perf record -g` instead" },
	{ "memray\\x00", "a Memray capture", "read it with `memray flamegraph FILE`" },
	{ "[\\xfb{]\\xa9\\x03[\\xfa\\xdaz]", "Python's cProfile data",
	  "read it with `python -m pstats`" },
	{ "\\x00{4,15}\\x03\\x00{7,}",
	  "a CPU profile in pprof's legacy binary form, from gperftools or an old Go", BY_PPROF },
	{ "\\x00{4}\\x03\\x00{3}\\x01|\\x00{7}\\x03\\x00{3}\\x01",
	  "a Java CPU profile in pprof's legacy binary form", BY_PPROF },
	{ HEAP_HEADER "heap/", "Go's text form of a heap profile", FROM_GO },
	{ HEAP_HEADER, "a heap profile of gperftools (tcmalloc), in pprof's legacy text form",
	  BY_PPROF },
	{ "heap_v2/\\d+\\n", "a heap profile of jemalloc",
	  "fold it with `jeprof --collapsed PROGRAM FILE`" },
	{ "\\S+ profile: total \\d+\\n|--- (contention|mutex):\\n|goroutine \\d+ \\[.*\\]:\\n",
	  "Go's text form", FROM_GO },
	{ "--- (heapz|contentionz|threadz|growthz) \\d+ ---|--- Thread [[:xdigit:]]+ \\(name|--- symbol\\n",
	  "a profile in pprof's legacy text form", BY_PPROF },
	{ JSON "(?s:.*)(speedscope\\.app/file-format|\"shared\":\\s*\\{\\s*\"frames\")",
	  "speedscope's JSON",
	  "give dwell the file that it was made from, or have the profiler write folded stacks" },
	{ JSON_WITH("selfSize"), "a V8 .heapprofile (JSON)", BY_SPEEDSCOPE },
	{ JSON_WITH("traceEvents|ph"), "a trace in Chrome's Trace Event format (JSON)",
	  "open it in Perfetto" },
	{ JSON_WITH("callFrame|hitCount"), "a V8 .cpuprofile (JSON)",
	  "open it in speedscope, or record node with `dwell record`" },
	{ JSON_WITH("libs|stackwalk|preprocessedProfileVersion"), "a Firefox Profiler file (JSON)",
	  "open it at profiler.firefox.com" },
	{ JSON_WITH("missed_samples|gc_samples"), "stackprof's JSON",
	  "fold it with `stackprof --stackcollapse FILE`" },
	{ JSON "\"[^\"\\n]*\"\\s*:", "JSON" },
	{ "# callgrind format|((version|creator|pid|cmd|part|desc|thread|positions):.*\\n|#.*\\n|\\n)*+events: ",
	  "a callgrind or cachegrind profile", "open it in KCachegrind" },
	{ "desc: .*\\ncmd: .*\\ntime_unit: ", "a heap profile of Valgrind's massif",
	  "read it with `ms_print FILE`" },
	{ "Flat profile:\\n", "the text of gprof", "record with `perf record -g` instead" },
	{ "(#.*\\n|\\n)*# Samples: .* of events? '", "the text of `perf report`",
	  "use `perf script` instead" },
	{ "(#.*\\n|\\n)* *Performance counter stats for ", "the text of `perf stat`",
	  "record with `perf record -g`, and use `perf script`" },
	{ "# tracer: \\w+\\n", "the text of ftrace",
	  "record with `perf record -g`, and use `perf script`" },
	{ "(dtrace: .*\\n)?\\s*CPU +ID +FUNCTION:NAME", "the text of DTrace",
	  BY_INFERNO("dtrace") },
	{ "\\s*(Attaching \\d+ probes?\\.\\.\\.|Attached \\d+ probes?\\n|@\\w*\\[.*\\n +\\S)",
	  "the text of bpftrace", BY_FLAMEGRAPH("bpftrace") },
	{ "(Sampling at \\d+ Hertz|Tracing off-CPU time) .*\\n", "the text of a BCC tool",
	  "run that with -f, for folded stacks" },
	{ "(.*\\n){0,2}Full thread dump ", "a Java thread dump", BY_FLAMEGRAPH("jstack") },
	{ "(Started .*\\n)?--- Execution profile ---", "async-profiler's text summary",
	  "run that with -o collapsed" },
	{ "Analysis of sampling .* every \\d+ ", "the text of macOS's sample",
	  BY_INFERNO("sample") },
	{ "(Weight|Running Time|Bytes Used)\\t.*\\tSymbol Name", "a deep copy from Instruments",
	  BY_SPEEDSCOPE },
	{ ".*Time and Allocation Profiling Report", "a GHC profile", BY_INFERNO("ghcprof") },
	{ "(war:.*\\n)*\"?Function Stack\"?,", "a report of VTune", BY_INFERNO("vtune") },
	{ "Level,Function Name,", "a call tree of Visual Studio", BY_INFERNO("vsprof") },
	{ "v8-version,\\d+,", "V8's log", "read it with `node --prof-process FILE`" },
	{ "@ \\S+ \\[\\d+ samples\\]\\n", "the text of pmcstat", BY_FLAMEGRAPH("pmc") },
	{ "<\\?xml[^>]*>\\s*<trace-query-result", "an export of xctrace", BY_INFERNO("xctrace") },
	{ "(<\\?xml[^>]*>\\s*)?<(!DOCTYPE )?svg\\b", "an SVG image, such as a flame graph",
	  "give dwell the stacks that it was drawn from" },
	{ "(?i)\\s*<(!DOCTYPE html|html[ >])", "a web page",
	  "check the address or the command that it came from" },
	{ "<\\?xml ", "XML" },
	{ "digraph .*\\{\\n", "a Graphviz graph", "give dwell the profile that it was drawn from" },
};

bool foreign_check(const char *name, const char *data, size_t size, GError **err)
{
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		g_autoptr(GRegex) regex = g_regex_new(others[i].pattern,
						      G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
		if (g_regex_match_full(regex, data, (gssize)MIN(size, HEAD_BYTES), 0, 0, NULL,
				       NULL))
			return fail(err, ERROR_FAILED, "%s is %s, which dwell does not read; %s%s",
				    name, others[i].what,
				    others[i].remedy ?: "give it a dwell recording, ",
				    others[i].remedy ? "" : formats_readable_text());
	}
	return true;
}

bool foreign_unknown(const char *name, GError **err)
{
	return fail(
		err, ERROR_FAILED,
		"%s is not a dwell recording, %s, or it is damaged; if it is text, save it as UTF-8",
		name, formats_readable_text());
}
