"""The daemon's own CPU time and memory, at a usual size of each load and at ten times it."""
import re
import resource
import shutil
import sys
import time
from collections import Counter, namedtuple

import pytest

from bench.figures import MB
from bench.live import LOADS, Benchmark, memory_bytes
from support.common import BUILD, MS, ROOT, SECOND, run
from support.live import end

SECONDS = 10
# Long enough to hold rollups.
ROLLED_SECONDS = 180
# Hash tables and buffers grow by doubling.
MOST_GROWTH = 10 * 1.2
Cost = namedtuple("Cost", "share memory lost quality")


@pytest.mark.cpus(1)
@pytest.mark.instruction_clock(1)
class TestGrowth(Benchmark):
    @classmethod
    def setup_class(cls):
        super().setup_class()
        cls.idle = cls.cost_of(time.sleep)
        cls.show_cost("no load", cls.idle)

    @classmethod
    def cost_of(cls, work, seconds=SECONDS):
        """The share of a CPU that the daemon takes meanwhile, its memory, what it lost, and what
        an answer says of its own quality."""
        daemon = cls.serve()
        work(SECONDS / 2)
        since = daemon.now()
        before = daemon.api("status")
        work(seconds)
        daemon.now()
        after = daemon.api("status")
        share = ((after["cost"]["cpu_ns"] - before["cost"]["cpu_ns"]) /
                 (after["uptime_ns"] - before["uptime_ns"]))
        memory = memory_bytes(daemon)
        quality = daemon.api(f"top?idle&since={since}")["quality"]
        end(daemon.process)
        return Cost(share, memory, Counter(after["losses"]) - Counter(before["losses"]), quality)

    @classmethod
    def show_cost(cls, what, cost):
        cls.show(what, f"{cost.share:.2%} of a CPU, {cost.memory / MB:.1f} MB, "
                 f"threshold {cost.quality['wait_threshold_ns'] / MS:,.0f} ms, "
                 f"{cost.quality['complete_stacks']:.1%} whole stacks, "
                 f"lost {dict(cost.lost) or 'nothing'}")

    def compare(self, what, usual, make_work):
        costs = []
        for size in (usual, 10 * usual):
            costs.append(self.cost_of(make_work(size)))
            self.cleanups.close()
            self.show_cost(f"{size:,} {what}", costs[-1])
        small, large = costs
        # What the daemon takes with no load would hide a cost that grows too fast.
        self.aim(f"{what}, growth of the added time",
                 (large.share - self.idle.share) / (small.share - self.idle.share),
                 MOST_GROWTH, "{:.1f}x")
        self.aim(f"{what}, growth of memory", large.memory / small.memory, MOST_GROWTH, "{:.1f}x")
        return small, large

    def test_a_quiet_host(self):
        self.aim("no load, share of a CPU", self.cost_of(time.sleep, ROLLED_SECONDS).share, 0.0015,
                 "{:.2%}")
        self.aim("no load, memory", self.idle.memory / MB, 45, "{:.0f} MB")

    @pytest.mark.parametrize("command", [
        [BUILD / "field/languages/go-parked"],
        [sys.executable, ROOT / "tests/workloads/languages/parked.py"]], ids=["go", "asyncio"])
    def test_parked_tasks(self, command):
        program = self.start(*command, 100_000)
        self.add_cleanup(end, program)
        program.stdout.readline()
        first, cost = self.cost_of(time.sleep), self.cost_of(time.sleep, ROLLED_SECONDS)
        self.show_cost("100,000 tasks, at first", first)
        self.show_cost("100,000 tasks", cost)
        self.aim("100,000 tasks, share of a CPU", cost.share, 0.01, "{:.2%}")
        self.aim("100,000 tasks, more memory", (first.memory - self.idle.memory) / MB, 20,
                 "{:.1f} MB")
        assert any("a random part" in note for note in cost.quality["notes"])

    def test_idle_threads(self):
        resource.setrlimit(resource.RLIMIT_NPROC, (resource.RLIM_INFINITY,) * 2)
        _, large = self.compare("idle threads", 1000, lambda size: self.load("idle", size))
        self.aim("10,000 idle threads, share of a CPU", large.share, 0.015, "{:.2%}")

    def test_waking_threads_are_sampled_more_coarsely_and_it_says_so(self):
        small, large = (cost.quality for cost in self.compare(
            "threads that wake each second", 1000, lambda size: self.load("waking", size)))
        assert large["wait_threshold_ns"] >= small["wait_threshold_ns"]
        assert large["wait_threshold_ns"] > SECOND
        assert re.search("were sampled .most coarsely in loads", " ".join(large["notes"]))

    def test_distinct_stacks(self):
        self.compare("distinct stacks", 200, lambda size: self.load("stacks", size))

    @staticmethod
    def starting(programs, rate):
        def work(seconds):
            start_ns = time.monotonic_ns()
            for i in range(int(seconds * rate)):
                run(next(programs))
                time.sleep(max(i / rate - (time.monotonic_ns() - start_ns) / SECOND, 0))
        return work

    def test_processes(self):
        self.compare("processes a second", 10,
                     lambda size: self.starting(iter(lambda: "/bin/true", None), size))

    def test_binaries(self):
        folder = self.scratch()
        names = iter(range(10**9))
        copies = (shutil.copy("/bin/true", folder / str(name)) for name in names)
        self.compare("new binaries a second", 3, lambda size: self.starting(copies, size))

    def test_debug_data(self):
        """A unit's references are relative to its own start, so copies of it are valid DWARF."""
        folder = self.scratch()
        run("objcopy", "--dump-section", f".debug_info={folder}/unit", LOADS, folder / "copy")
        unit = (folder / "unit").read_bytes()

        def make_work(megabytes):
            (folder / "units").write_bytes(unit * (megabytes * MB // len(unit)))
            run("objcopy", "--update-section", f".debug_info={folder}/units", LOADS, folder / "big")

            def work(seconds):
                """A new copy, which lives on so that what is held of it counts as memory."""
                self.cleanups.close()
                copy = shutil.copy(folder / "big", folder / f"{megabytes}-{seconds}")
                self.add_cleanup(copy.unlink)
                process = self.start_ready(copy, "spin")
                self.add_cleanup(end, process)
                print(0.3, file=process.stdin, flush=True)
                time.sleep(seconds)
            return work

        _, large = self.compare("MB of DWARF, first read", 20, make_work)
        self.aim("200 MB of DWARF, memory", large.memory / MB, 200, "{:.0f} MB")
