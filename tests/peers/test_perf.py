"""Recordings by perf itself, which lib/formats/test_perf_script.py turns into text and imports."""
import shutil

import pytest

from support.common import OUT, run, workload
from support.live import LiveTest

SAVED = OUT / "perf"


class TestPerf(LiveTest):
    def record(self, name, *options):
        path = self.scratch() / name
        done = run("perf", "record", "-N", "-B", "--no-bpf-event", "-o", path, *options, "--",
                   workload("my programs (old)/names"))
        assert "Captured and wrote" in done.stderr
        SAVED.mkdir(exist_ok=True)
        shutil.copyfile(path, SAVED / name)

    @pytest.mark.saves("perf/events.data", "perf/kallsyms")
    def test_several_events_are_saved(self):
        self.record("events.data", "-g", "--sample-cpu", "-e", "cpu-clock/freq=499/",
                    "-e", "page-faults/period=3/")
        shutil.copyfile("/proc/kallsyms", SAVED / "kallsyms")

    @pytest.mark.saves("perf/switches.data")
    def test_switches_are_saved(self):
        self.record("switches.data", "-g", "--switch-events", "-e", "cpu-clock/freq=199/",
                    "-e", "sched:sched_switch", "-e", "sched:sched_waking")
