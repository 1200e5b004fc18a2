"""What the live benchmarks share: their loads, and the daemon's memory."""
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bench.figures import Figures
from support.common import BUILD, DWELL, libraries_of, run
from support.live import LiveTest, end

LOADS = BUILD / "bench/loads"


def of_workers(daemon, read):
    """What read() gives for each worker's pid. One without work ends, and may do so meanwhile."""
    found = []
    for pid in run("pgrep", "-P", daemon.process.pid, check=False).stdout.split():
        with suppress(FileNotFoundError, ProcessLookupError):
            found.append(read(pid))
    return found


def heap_and_files(pid):
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    whole, heap = (1024 * int(re.search(rf"^{key}: *(\d+)", text, re.M)[1])
                   for key in ("Pss", "Pss_Anon"))
    return heap, whole - heap


def memory_parts(daemon):
    """The daemon's and its workers' share of heap and mapped files, and its BPF maps. The rings
    are mapped, and so among the files."""
    pid = daemon.process.pid
    parts = Counter()
    parts["daemon's heap"], parts["daemon's files"] = heap_and_files(pid)
    for heap, files in of_workers(daemon, heap_and_files):
        parts.update({"workers' heap": heap, "workers' files": files})
    maps = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            fields = dict(re.findall(r"(\w+):\s*(\w+)", path.read_text()))
        except FileNotFoundError:
            continue
        if fields.get("map_type") not in (None, "27"):
            maps[fields["map_id"]] = int(fields["memlock"])
    return parts + Counter({"BPF maps": sum(maps.values())})


def descriptors(daemon):
    def count(pid):
        return len(os.listdir(f"/proc/{pid}/fd"))

    workers = of_workers(daemon, count)
    assert workers
    return count(daemon.process.pid) + sum(workers)


def memory_bytes(daemon):
    return memory_parts(daemon).total()


class Benchmark(Figures, LiveTest):
    @classmethod
    def setup_class(cls):
        """A guest's first reading of a file is slow, and on its instruction clock seems endless."""
        libraries = libraries_of(DWELL)
        libc = next(path for path in libraries if "/libc.so" in path)
        build_id = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", libc).stdout)
        debug = Path(f"/usr/lib/debug/.build-id/{build_id[1]}/{build_id[2]}.debug")
        for path in map(Path, [DWELL, LOADS, *libraries, debug, "/usr/bin/python3"]):
            if path.exists():
                path.read_bytes()

    def load(self, *arguments, program=LOADS):
        """Returns a function that runs it for some seconds, and gives a step's nanoseconds."""
        process = self.start_ready(program, *arguments)
        self.add_cleanup(end, process)

        def measure(seconds):
            print(seconds, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        return measure
