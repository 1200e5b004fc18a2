"""What dwell and its peers cost the programs that they watch. On one CPU, so that a load's own
clock includes all that a profiler does in user space too."""
import contextlib
import math
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from bench.live import LOADS, Benchmark
from support.common import read_until, run, wait_until
from support.live import end
from support.redis import CLI, PORT

# The daemon stores a chunk every five seconds.
CHUNK = 5
BRIEF, SLICE, MAX_TRIES = 0.5, 0.25, 5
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
ON_CPU, OFF_CPU = list(PEERS)[:2], [name for name in list(PEERS)[2:] if "syscount" not in name]


def count_switches(pids):
    """Those in which the thread blocked, and all."""
    counts = [re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
              for pid in pids]
    blocked, preempted = (sum(map(int, column)) for column in zip(*counts))
    return blocked, blocked + preempted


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

    def with_dwell(self, measure, bare, seconds, *options, settle=0):
        """Once the daemon has read the load's files, and its thresholds have adjusted. While it
        settles, it gets done with the samples of this script and of its requests."""
        daemon = self.serve(*options)
        for _ in range(2):
            measure(seconds / 5)
            daemon.now()
        if settle:
            measure(settle)
        watched = measure(seconds)
        assert daemon.api("status")["samples"] > 40 * seconds
        end(daemon.process)
        time.sleep(2)
        # Other work during the first bare run would otherwise count in dwell's favour.
        return watched / min(bare, measure(min(seconds / 5, CHUNK))) - 1

    def switches(self):
        """Returns a function that gives a switch's nanoseconds, and the share that blocked."""
        measure = self.load("switch")
        pids = run("pgrep", "-f", f"^{LOADS} switch").stdout.split()

        def with_mix(seconds, policy=os.SCHED_OTHER):
            for pid in pids:
                os.sched_setscheduler(int(pid), policy, os.sched_param(0))
            before, ns = count_switches(pids), measure(seconds)
            blocked, switches = (b - a for a, b in zip(before, count_switches(pids)))
            return ns, blocked / switches

        return with_mix

    def usual_switches(self):
        """Any third thread can tip the scheduler into a lasting state in which more switches
        block, and those take longer bare too. Such slices are left out, and the load begun anew."""
        load = self.switches()
        _, usual = load(BRIEF)

        def measure(seconds):
            nonlocal load
            slices = []
            for _ in range(math.ceil(MAX_TRIES * seconds / SLICE)):
                ns, mix = load(SLICE)
                if mix < usual + 0.02:
                    slices.append(ns)
                else:
                    self.show("left out", f"{ns:,.0f} ns; {mix:.0%} blocked, not {usual:.0%}")
                    self.cleanups.close()
                    load = self.switches()
                if len(slices) * SLICE >= seconds:
                    return statistics.harmonic_mean(slices)
            pytest.fail("the scheduler does not settle")

        return measure

    def test_a_context_switch_that_blocks(self):
        """Under SCHED_BATCH each one does, and so has a wake-up: the worst case."""
        what, load = "pipe ping-pong, always blocking", self.switches()

        def measure(seconds):
            return load(seconds, os.SCHED_BATCH)[0]

        bare = self.bare(what, measure)
        added = self.with_dwell(measure, bare, CHUNK, settle=CHUNK + 1)
        self.show(f"{what}, dwell", f"{added:+.2%}")

    def test_a_context_switch(self):
        what, measure = "pipe ping-pong", self.load("switch")
        bare = self.bare(what, measure)
        self.with_peers(what, measure, bare, OFF_CPU)
        self.show(f"{what}, dwell, with nothing left out",
                  f"{self.with_dwell(measure, bare, CHUNK):+.2%}")
        self.cleanups.close()
        measure = self.usual_switches()
        self.aim(f"{what}, dwell", self.with_dwell(measure, bare, CHUNK, settle=CHUNK + 1), 0.18,
                 "{:+.2%}")

    def test_a_null_syscall(self):
        what, measure = "null syscall", self.load("syscall")
        bare = self.bare(what, measure)
        peer, = self.with_peers(what, measure, bare, ["syscount -L"]).values()
        self.aim(f"{what}, dwell", self.with_dwell(measure, bare, CHUNK), 0.005, "{:+.2%}")
        self.aim(f"{what}, dwell --count-syscalls",
                 self.with_dwell(measure, bare, 1, "--count-syscalls"), peer / 2, "{:+.2%}")

    def test_a_cpu_bound_program(self):
        what, measure = "CPU-bound", self.load("spin")
        bare = self.bare(what, measure)
        self.with_peers(what, measure, bare, ON_CPU)
        self.aim(f"{what}, dwell", self.with_dwell(measure, bare, 12 * CHUNK, settle=2 * CHUNK),
                 0.0025, "{:+.3%}")

    def test_forks_and_mappings(self):
        for what, load in (("fork and exit", "fork"), ("mmap among 60,000 mappings", "mmap")):
            measure = self.load(load)
            bare = self.bare(what, measure)
            self.show(f"{what}, dwell", f"{self.with_dwell(measure, bare, 2):+.2%}")
            self.cleanups.close()

    def test_redis(self):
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

        what = "Redis, time for a request"
        wait_until(lambda: "cmdstat_get" in run(*CLI, "info", "commandstats").stdout, "a load")
        # How many requests share a wake-up drifts, so half a second can be 2% off.
        bare = self.bare(what, measure, 2 * CHUNK)
        self.with_peers(what, measure, bare, ["perf record, DWARF", "offcputime"], CHUNK)
        added = self.with_dwell(measure, bare, 6 * CHUNK)
        self.aim("Redis, throughput lost to dwell", added / (1 + added), 0.015, "{:.2%}")
