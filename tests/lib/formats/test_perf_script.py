"""The text of a real `perf script` gives the totals of `perf report`."""
import gzip
import re
from collections import Counter

import pytest

from support.common import OUT, Case, dwell, folded, functions, report, run

SAVED = OUT / "perf"
NAMES = {"pool 1 worker", "[NET 0]", "x", "a;b", "face 7", "# 1"}
WORK = "Task<void (*)(int, char (&) [2])>::work"


def perf(command, name, *options):
    return run("perf", command, "-f", "-i", SAVED / name, "--kallsyms", SAVED / "kallsyms",
               *options).stdout


@pytest.mark.reads("perf/events.data", "perf/switches.data")
class TestPerfScript(Case):
    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        text = perf("report", "events.data", "--stdio", "--no-children", "-g", "none",
                    "-F", "period,comm", "-t", "\t")
        cls.periods = {}
        for part in text.split("# Samples: ")[1:]:
            rows = re.findall(r"(?m)^ *(\d+) *\t(.*?) *$", part)
            cls.periods[re.search(r"of event '([a-z-]+)", part)[1]] = Counter(
                {name: int(period) for period, name in rows})

    def script(self, *options, name="events.data"):
        path = self.folder / "script.txt"
        path.write_text(perf("script", name, *options))
        return path

    def test_each_event_has_perfs_total_whatever_the_columns(self):
        usual = "comm,tid,time,period,event,ip,sym,dso"
        for options in ([], ["--header"], ["-G"], ["--ns"], ["-F", usual], ["-F", "+pid,+symoff"],
                        ["-F", "-cpu"], ["-v"], ["--show-task-events"], ["-F", "+misc,+insn"],
                        ["-F", "-time"], ["-G", "-F", "-time"], ["-F", "period,event,ip,sym"],
                        ["--header", "--show-task-events", "-F", "-time"], ["--no-demangle"]):
            path = self.script(*options)
            for metric, event in ("cpu", "cpu-clock"), ("page-faults", "page-faults"):
                assert (report("top", path, "--metric", metric)["total"] ==
                        self.periods[event].total()), (options, metric)

    def test_without_times_the_stacks_and_threads_are_the_same(self):
        whole = folded(self.script())
        for options in ["-F", "-time"], ["-F", "+misc,+insn"], ["-F", "-time,+misc,+insn"]:
            assert folded(self.script(*options)) == whole, options

    def test_each_threads_name_and_share(self):
        path = self.script()
        assert NAMES <= set(report("labels", path)["labels"]["thread"])
        for name in NAMES:
            answer = report("top", path, "--metric", "page-faults", "--select",
                            f'{{thread="{name}"}}')
            assert answer["total"] == self.periods["page-faults"][name], name
            work, = (row for row in answer["functions"] if row["function"].startswith(WORK))
            assert work["module"].endswith("/my programs (old)/names")

    def test_as_it_is_saved_or_piped(self):
        path = self.script()
        clean, text = folded(path), path.read_text()
        for data in (b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), text.encode("utf-16"),
                     gzip.compress(text.encode()), f"\n\n{text.rstrip()}".encode()):
            path.write_bytes(data)
            assert folded(path) == clean
        assert dwell("top", "-", input=text).stdout == dwell("top", path).stdout

    def test_times_give_latencies_and_switches_give_waits(self):
        path = self.script("--show-switch-events", name="switches.data")
        # Seven threads sleep four times for 50 ms.
        asleep = folded(path, "--metric", "blocked").where(lambda stack: "sleep" in "".join(stack))
        assert asleep.total() >= 7 * 4 * 45_000_000
        paths = report("rank", self.script(), "--estimate", "aggressive")["paths"]
        assert any(name.startswith(WORK) for each in paths[:3]
                   for name in functions(each["frames"]))
