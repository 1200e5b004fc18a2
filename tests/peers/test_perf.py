"""Recordings by perf itself, which native/test_perf_script.py turns into text and imports."""
import shutil
from pathlib import Path

from common import TestCase, run, workload

SAVED = Path("/run/out/perf")


class Perf(TestCase):
    def record(self, name, *options):
        path = self.scratch() / name
        done = run("perf", "record", "-N", "-B", "--no-bpf-event", "-o", path, *options, "--",
                   workload("my programs (old)/names"))
        self.assertIn("Captured and wrote", done.stderr)
        SAVED.mkdir(exist_ok=True)
        shutil.copyfile(path, SAVED / name)

    def test_several_events_are_saved(self):
        self.record("events.data", "-g", "--sample-cpu", "-e", "cpu-clock/freq=499/",
                    "-e", "page-faults/period=3/")
        shutil.copyfile("/proc/kallsyms", SAVED / "kallsyms")

    def test_switches_are_saved(self):
        self.record("switches.data", "-g", "--switch-events", "-e", "cpu-clock/freq=199/",
                    "-e", "sched:sched_switch", "-e", "sched:sched_waking")
