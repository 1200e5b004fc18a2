"""What dwell and its peers cost the programs that they watch. On one CPU, so that a load's own
clock includes all that a profiler does in user space too."""
import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bench.live import LOADS, Benchmark
from support.common import CACHE, ROOT, SECOND, read_until, run, wait_until
from support.live import end
from support.redis import CLI, PORT

# The daemon stores a chunk every five seconds, and is done with it soon after.
CHUNK, LAG = 5, 0.5
BRIEF = 0.5
PERF = ("perf", "record", "-a", "-q", "-N", "-B", "-o", "/dev/null")
CLOCK = ("-e", "cpu-clock", "-F", 49)
UNTIL_STOPPED = ("--", "sh", "-c", "echo ready; exec sleep 1000000")
# Each with what it prints once it is attached.
PEERS = {
    "perf record -g": ((*PERF, *CLOCK, "-g", *UNTIL_STOPPED), "ready"),
    "perf record, DWARF": ((*PERF, *CLOCK, "--call-graph", "dwarf", *UNTIL_STOPPED), "ready"),
    "perf record -e sched:sched_switch -g": (
        (*PERF, "-e", "sched:sched_switch", "-g", *UNTIL_STOPPED), "ready"),
    "offcputime": (("stdbuf", "-oL", "/usr/sbin/offcputime"), None),
    "syscount -L": (("stdbuf", "-oL", "/usr/sbin/syscount", "-L"), "Tracing"),
    "bpftrace, stacks at each switch": (
        ("bpftrace", "-e", "tracepoint:sched:sched_switch { @[kstack, ustack] = count(); } "
         'interval:s:1 /!@said/ { printf("ready\\n"); @said = 1; }'), "ready"),
}
PY_SPY, PYTHON_LOAD = CACHE / "peers/bin/py-spy", ROOT / "tests/bench/python_load.py"
ON_CPU, OFF_CPU = list(PEERS)[:2], [name for name in list(PEERS)[2:] if "syscount" not in name]


@pytest.mark.cpus(1)
@pytest.mark.instruction_clock(1)
class TestOverhead(Benchmark):
    @contextlib.contextmanager
    def peer(self, name):
        command, word = PEERS[name]
        process = self.start(*command, stderr=subprocess.DEVNULL)
        if word:
            read_until(process.stdout, word)
        else:
            wait_until(lambda: "sched_switch" in run("bpftool", "link").stdout, f"{name} is on")
        time.sleep(2)
        yield
        assert process.poll() is None, name
        # perf takes its sleep along. The others would spend long on naming their stacks.
        if command[0] == "perf":
            process.send_signal(signal.SIGINT)
            process.wait()
        end(process)
        time.sleep(2)

    def bare(self, what, measure, seconds=BRIEF):
        """Twice, to show that the machine has settled."""
        measure(BRIEF / 5)
        time.sleep(2)
        first, second = measure(BRIEF), measure(seconds)
        self.show(f"{what}, bare", f"{second:,.0f} ns, {second / first - 1:+.2%} from a run before")
        return second

    def with_peers(self, what, measure, bare, names, seconds=BRIEF):
        added = {}
        for name in names:
            with self.peer(name):
                added[name] = measure(seconds) / bare - 1
            self.show(f"{what}, {name}", f"{added[name]:+.2%}")
        return added

    def upkeep_ns(self, folder):
        """What it takes to check that history, and to roll up what is not, by minute and hour."""
        daemon = self.serve("--no-capture", state_dir=folder)
        with contextlib.closing(sqlite3.connect(folder / "history.dwell")) as db:
            wait_until(lambda: not db.execute("SELECT 1 FROM segments WHERE NOT resolution_ns"
                                              " AND NOT rolled").fetchall(), "it is rolled up")
        time.sleep(LAG)
        keeper, = (task for task in Path(f"/proc/{daemon.process.pid}/task").iterdir()
                   if (task / "comm").read_text() == "dwell-keeper\n")
        ns = int((keeper / "schedstat").read_text().split()[0])
        end(daemon.process)
        return ns

    def with_dwell(self, measure, bare, seconds, *options, windows=1):
        """The added time in the worst of so many windows, from the moment that the daemon is
        ready, with their share of the rollups that it would make later."""
        folder = self.scratch()
        daemon = self.serve(*options, state_dir=folder)
        seconds += LAG / windows
        watched = max(measure(seconds) for _ in range(windows))
        assert daemon.api("status")["samples"] > 40 * (seconds * windows - CHUNK)
        daemon.process.terminate()
        daemon.process.wait()
        with_rollups, without = self.upkeep_ns(folder), self.upkeep_ns(folder)
        rollups = (with_rollups - without) / (seconds * windows * SECOND)
        self.show("of the next figure, rollups", f"{rollups:.3%}")
        time.sleep(2)
        # Other work during the first bare run would otherwise count in dwell's favour.
        return watched / min(bare, measure(min(seconds / 5, CHUNK))) - 1 + rollups

    def added_to(self, what, load, seconds):
        measure = self.load(load)
        return self.with_dwell(measure, self.bare(what, measure), seconds)

    def check_load(self, what, load, seconds, most, form="{:+.2%}"):
        self.aim(f"{what}, dwell", self.added_to(what, load, seconds), most, form)

    def test_a_context_switch_that_blocks(self):
        """Under SCHED_BATCH each one does, and so has a wake-up: the worst case."""
        what, measure = "pipe ping-pong, always blocking", self.load("switch")
        for pid in run("pgrep", "-f", f"^{LOADS} switch").stdout.split():
            os.sched_setscheduler(int(pid), os.SCHED_BATCH, os.sched_param(0))
        bare = self.bare(what, measure)
        self.show(f"{what}, dwell", f"{self.with_dwell(measure, bare, 2 * CHUNK):+.2%}")

    def test_a_context_switch(self):
        self.check_load("pipe ping-pong", "switch", 2 * CHUNK, 0.14)

    @pytest.mark.parametrize("load, names", [("switch", OFF_CPU), ("spin", ON_CPU)],
                             ids=["switch", "spin"])
    def test_peers(self, load, names):
        measure = self.load(load)
        self.with_peers(load, measure, self.bare(load, measure), names)

    def test_a_null_syscall(self):
        self.check_load("null syscall", "syscall", 6 * CHUNK, 0.003)

    def test_exact_counts(self):
        what, measure = "null syscall", self.load("syscall")
        bare = self.bare(what, measure)
        peer, = self.with_peers(what, measure, bare, ["syscount -L"]).values()
        self.aim(f"{what}, dwell --count-syscalls",
                 self.with_dwell(measure, bare, CHUNK, "--count-syscalls"), peer / 2, "{:+.2%}")

    def test_a_cpu_bound_program(self):
        self.check_load("CPU-bound", "spin", 12 * CHUNK, 0.0015, "{:+.3%}")

    def test_a_python_program(self):
        what, measure = "CPU-bound Python", self.load(PYTHON_LOAD, program=sys.executable)
        added = self.with_dwell(measure, self.bare(what, measure), 2 * CHUNK)
        self.show(f"{what}, dwell", f"{added:+.2%}")

    @pytest.mark.skipif(not PY_SPY.exists(), reason="py-spy needs micromamba")
    @pytest.mark.parametrize("options", ["", "--native"])
    def test_py_spy(self, options):
        what, measure = "CPU-bound Python", self.load(PYTHON_LOAD, program=sys.executable)
        bare, pid = self.bare(what, measure), run("pgrep", "-nf", PYTHON_LOAD).stdout.strip()
        spy = self.start(PY_SPY, "record", "-r", 49, *options.split(), "-o", "/dev/null", "-p", pid)
        self.add_cleanup(end, spy)
        read_until(spy.stdout, "Sampling process")
        measure(2)
        self.show(f"{what}, py-spy {options}", f"{measure(2) / bare - 1:+.2%}")
        assert spy.poll() is None

    def test_forks(self):
        self.check_load("fork and exit", "fork", 2 * CHUNK, 0.05)

    def test_mappings(self):
        what = "mmap among 60,000 mappings"
        self.show(f"{what}, dwell", f"{self.added_to(what, 'mmap', CHUNK):+.2%}")

    def start_redis(self):
        """Returns a function that gives a request's nanoseconds."""
        self.add_cleanup(end, self.start("redis-server", "--port", PORT, "--bind", "127.0.0.1",
                                         "--save", "", stdout=subprocess.DEVNULL))
        wait_until(lambda: "PONG" in run(*CLI, "ping", check=False).stdout, "Redis answers")
        client = self.start("redis-benchmark", "-p", PORT, "-q", "-n", 2**31 - 1, "-t", "get",
                            stdout=subprocess.DEVNULL)
        self.add_cleanup(end, client)
        # The server does the counting. Between measurements the client rests, which is quicker.
        stats = self.start(*CLI)

        def served():
            print("info commandstats", file=stats.stdin, flush=True)
            text = read_until(stats.stdout, "cmdstat_get:").split("cmdstat_get:calls=")[1]
            return time.monotonic_ns(), int(text.split(",")[0])

        def measure(seconds):
            client.send_signal(signal.SIGCONT)
            before = served()
            time.sleep(seconds)
            ns, calls = (b - a for a, b in zip(before, served()))
            client.send_signal(signal.SIGSTOP)
            return ns / calls

        wait_until(lambda: "cmdstat_get" in run(*CLI, "info", "commandstats").stdout, "a load")
        return measure

    def test_peers_on_redis(self):
        what, measure = "Redis, time for a request", self.start_redis()
        self.with_peers(what, measure, self.bare(what, measure, CHUNK),
                        ["perf record, DWARF", "offcputime"], CHUNK)

    def test_redis(self):
        measure = self.start_redis()
        # How many requests share a wake-up drifts, so half a second can be 2% off.
        bare = self.bare("Redis, time for a request", measure, 2 * CHUNK)
        added = self.with_dwell(measure, bare, 2 * CHUNK, windows=3)
        self.aim("Redis, throughput lost to dwell in the worst 10 s", added / (1 + added), 0.008,
                 "{:.2%}")
