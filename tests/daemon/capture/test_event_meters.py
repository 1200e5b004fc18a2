"""`record -e`, and the options that tune a recording."""
import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from pytest import approx

from support.common import MS, OUT, dwell, folded, report, wait_until, workload
from support.live import LiveTest, losses

CPUS = 2


class TestHotplug(LiveTest):
    def test_a_cpu_that_comes_online_counts(self):
        switch = Path("/sys/devices/system/cpu/cpu1/online")
        self.add_cleanup(switch.write_text, "1")
        switch.write_text("0")
        script = (f"cd {self.scratch()}; for name in late back; do echo 0 >{switch};"
                  f"echo 1 >{switch}; sleep 3; ln -s /bin/true $name; taskset -c 1 ./$name; done")
        path, _ = self.record("-F", 19, "-e", "page-faults,1", "--", "sh", "-c", script)
        for name in ("late", "back"):
            assert folded(path, "--metric", "page-faults", "--comm", name).total() > 20
        assert "A CPU came online" in " ".join(report("top", path)["quality"]["notes"])


@pytest.mark.each_kernel
class TestCounts(LiveTest):
    @classmethod
    def setup_class(cls):
        cls.start("sh", "-c", "while sleep 0.2; do :; done")
        cls.path, done = cls.record(
            "-e", "page-faults,1,faults", "-e", "page-faults,20,some faults", "-e", "cs,1,switches",
            "-e", "cpu-migrations", "-e", "cpu-clock", "--off-cpu-threshold", "200us",
            "--", workload("events"))
        cls.truth = json.loads(done.stdout)

    def stacks(self, metric):
        return folded(self.path, "--metric", metric)

    def test_each_event_is_counted_in_the_function_that_caused_it(self):
        # The workload's own counts take in a little of the calls that read them.
        for metric, function, truth in (("faults", "touch_pages", self.truth["faults"]),
                                        ("switches", "take_naps", self.truth["switches"])):
            assert self.stacks(metric).through("main", function).total() == approx(truth, abs=3), (
                metric)
        assert (self.stacks("cpu-migrations").through("main", "hop").total() ==
                self.truth["migrations"])

    def test_nothing_is_reported_as_lost(self):
        assert losses(report("top", self.path, "--metric", "faults")) == {}

    def test_a_longer_period_keeps_the_total(self):
        short = self.stacks("faults").total() - self.stacks("some faults").total()
        assert short in range(30 * CPUS)

    def test_only_the_command_counts(self):
        assert {stack[0] for stack in self.stacks("faults")} == {"events"}

    def test_reports_name_the_function_and_list_the_metrics(self):
        answer = report("rank", self.path, "--metric", "faults")
        first = answer["paths"][0]
        assert first["frames"][first["culprit"]]["function"] == "touch_pages"
        assert ([(each["name"], each["event"], each["period"], each["unit"])
                 for each in answer["metrics"] if each["event"]] ==
                [("faults", "page-faults", 1, "count"),
                 ("some faults", "page-faults", 20, "count"),
                 ("switches", "cs", 1, "count"),
                 ("cpu-migrations", "cpu-migrations", 1, "count"),
                 ("cpu-clock", "cpu-clock", 2000003, "nanoseconds")])
        assert self.stacks("cpu-clock").total() > 0

    def test_waits_keep_their_runs_and_take_the_threshold(self):
        answer = report("tree", self.path, "--idle")
        assert [node["runs"] for node in answer["nodes"] if node["function"] == "take_naps"] == [1]
        assert answer["quality"]["wait_threshold_ns"] == MS // 5


@pytest.mark.each_kernel
class TestSkipped(LiveTest):
    def test_each_event_is_counted_or_reported_as_lost(self):
        self.start("taskset", "-c", 1, "sh", "-c", "while :; do :; done")
        path, done = self.record("-e", "cs,1", "--", "taskset", "-c", 1, workload("map_reader"))
        answer, switches = report("top", path, "--metric", "cs"), int(done.stdout)
        assert switches > 0
        assert answer["total"] + answer["quality"]["lost"]["nested_hook"] >= switches


@pytest.mark.saves("spread.dwell", "crowded.dwell")
class TestPlacement(LiveTest):
    def test_cpus_shows_where_pinned_threads_ran_and_the_runs_are_saved_for_the_web_ui(self):
        path, _ = self.record("-F", "199", "-e", "page-faults", "--", "sh", "-c",
                              '"$0" 4 2 0 1; "$0" 4 2 1 1; true', workload("crew"))
        runs = [thread for thread in report("threads", path)["threads"]
                if thread["comm"] == "crew" and thread["pid"] == thread["tid"]]
        for name, run, busy in zip(("spread", "crowded"), runs, ([0, 1], [1]), strict=True):
            part = OUT / f"{name}.dwell"
            dwell("export", path, "--pid", run["pid"], "--since", run["start"],
                  "--until", run["end"], "--format", "dwell", "-o", part)
            cpus = [cpu for cpu in report("cpus", part, "--through", "blur")["cpus"]
                    if cpu["cpu"] is not None]
            assert [(cpu["socket"], cpu["core"]) for cpu in cpus] == [(0, 0), (0, 1)]
            assert [cpu["cpu"] for cpu in cpus if cpu["totals"]["cpu"]] == busy


class TestOptions(LiveTest):
    def test_a_missing_pmu_is_named_and_the_command_is_not_run(self):
        _, done = self.record("-e", "cycles", "--", "echo", "ran", check=False)
        self.assert_refused(done, 125, "cycles", "no hardware counters (PMU)", "page-faults")

    def set_sysctl(self, name, value):
        path = Path("/proc/sys/kernel", name)

        def try_write(text):
            """The kernel frees an ended recording's programs late, and until then refuses."""
            with suppress(OSError):
                return path.write_text(text)

        self.add_cleanup(wait_until, partial(try_write, path.read_text()), f"{name} is reset")
        wait_until(partial(try_write, value), f"{name} is set")

    def test_dwell_keeps_to_its_own_cpus_and_warns_of_what_cuts_stacks(self):
        self.set_sysctl("numa_balancing", "1")
        self.set_sysctl("perf_event_max_stack", "32")
        script = ("for pid in $$ $PPID $(cat /proc/$PPID/task/*/children); do "
                  "[ $pid = $$ ] && who=command || who=dwell; "
                  "sed -n \"s/^Cpus_allowed_list:\\s*/$who:/p\" /proc/$pid/task/*/status; done")
        _, done = self.record("--own-cpus", "0", "--", "sh", "-c", script)
        assert set(done.stdout.split()) == {"command:1", "dwell:0"}
        assert done.stdout.count("dwell:0") > 4
        assert "kernel.numa_balancing" in done.stderr
        assert "cut at 32 frames" in done.stderr

    def test_the_command_must_have_a_cpu_left(self):
        _, done = self.record("--own-cpus", "0-1", "--", "echo", "ran", check=False)
        self.assert_refused(done, 2, "leaves no CPU")
