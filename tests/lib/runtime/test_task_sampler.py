"""Parked goroutines and asyncio tasks, read as the daemon reads them, against what their own
runtimes say. ptrace stands in for BPF, so sockets have no names here."""
import gzip
import json
import re
from collections import Counter

import pytest

from support.common import BUILD, ROOT, Case, dwell, folded, report, run
from support.pythons import PYTHONS

SCRIPT = ROOT / "tests/workloads/languages/parked.py"
GOS = {name: (BUILD / f"field/languages/{name}-parked",) for name in ("go", "newgo")}
ASYNCIOS = {version: (PYTHONS[version], SCRIPT)
            for version in ("debian", "3.12", "3.13", "3.14", "3.15")}
USUAL = {"go": GOS["go"], "asyncio": ASYNCIOS["debian"]}


def each(commands):
    return pytest.mark.parametrize("command", commands.values(), ids=list(commands))


def own_frames(group):
    names = [frame["function"] for frame in group["stack"]]
    return group["stack"][names.index("[task]") + 1:]


def short_name(frame):
    return frame["function"].rpartition(".")[2]


def by_culprit(groups):
    return {short_name(group["stack"][group["culprit"]]): group for group in groups}


def holder_of(group):
    hop, = group["chain"]
    return short_name(hop["frames"][hop["culprit"]])


@pytest.mark.slow
class TestParked(Case):
    def sample(self, command, *mode, with_damage=False):
        if not command[0].exists():
            pytest.skip("it comes from conda-forge, and micromamba is missing")
        folder = self.scratch()
        if with_damage:
            (folder / "damage").touch()
        said = run(BUILD / "tests/sample", "tasks.dwell", 200, *command, *mode, cwd=folder).stdout
        assert (folder / "reader.log").read_text() == ""
        self.path = folder / "tasks.dwell"
        return json.loads(said)

    def groups(self):
        return report("stuck", self.path, "--idle")["tasks"]

    @each(GOS)
    def test_goroutines_are_as_in_gos_own_profile(self, command):
        """Which hides the runtime's frames and the compiler's wrappers."""
        def places(lines):
            return tuple(line for line in lines if line[0] == "parked.go")

        own = Counter()
        for goroutine in self.sample(command).split("\n\n")[1:]:
            calls, _, start = goroutine.partition("created by")
            lines = [[(file, int(line))
                      for file, line in re.findall(r"([\w.]+):(\d+)\s", part + " ")]
                     for part in (calls, start)]
            own[tuple(dict.fromkeys(places(lines[0] + lines[1])))] += 1
        groups, seen = self.groups(), Counter()
        for group in groups:
            lines = [(frame["file"].rpartition("/")[2], frame["line"])
                     for frame in reversed(group["stack"]) if frame["file"]]
            if "main.main" not in [frame["function"] for frame in own_frames(group)][:2] and (
                    found := tuple(dict.fromkeys(places(lines)))):
                seen[found] += group["count"]
        assert seen == own
        named = by_culprit(groups)
        assert {name: named[name]["wait_kind"] for name in (
            "audit", "pay", "leak", "spare", "awaitGroup", "awaitCondition")} == {
            "audit": "sleep", "pay": "lock", "leak": "queue", "spare": "queue",
            "awaitGroup": "task", "awaitCondition": "condition"}
        assert (holder_of(named["pay"]), holder_of(named["search"])) == ("audit", "reindex")

    @each({**ASYNCIOS, "uvloop": (*ASYNCIOS["debian"], "0", "uvloop")})
    def test_tasks_are_as_asyncio_lists_them(self, command):
        own = Counter(tuple(map(tuple, stack)) for stack in self.sample(command))
        groups, seen = self.groups(), Counter()
        for group in groups:
            stack = tuple((frame["function"], frame["line"]) for frame in own_frames(group))
            if stack[0][0] == "report":
                assert [name for name, _ in stack] == ["report", "rows", "Event.wait"]
            if stack[0][0] != "main":
                seen[stack[:1] if stack[0][0] == "report" else stack] += group["count"]
        assert seen == own
        named = by_culprit(groups)
        assert {name: named[name]["wait_kind"] for name in (
            "audit", "pay", "leak", "spare", "rows", "gather_parts", "group_parts")} == {
            "audit": "sleep", "pay": "lock", "leak": "future", "spare": "queue",
            "rows": "condition", "gather_parts": "task", "group_parts": "task"}
        assert holder_of(named["pay"]) == "audit"

    @each(USUAL)
    def test_plain_stuck_shows_a_queue_and_a_leak_and_no_spare_worker(self, command):
        self.sample(command)
        named = by_culprit(report("stuck", self.path)["tasks"])
        assert (named["pay"]["count"], named["pay"]["idle"]) == (3, False)
        assert (named["leak"]["count"], named["leak"]["idle"]) == (150, True)
        assert "spare" not in named

    @each(USUAL)
    def test_no_stack_is_wrong_while_tasks_come_and_go(self, command):
        self.sample(command, "churn")
        chains = {" ".join(found) for stack in folded(self.path, "--metric", "task", "--idle")
                  if (found := re.findall(r"\b(churn|odd|even)\b",
                                          " ".join(stack[stack.index("[task]"):])))}
        assert len(chains) > 5
        assert [chain for chain in chains
                if not re.fullmatch(r"churn|(churn )?odd( even odd)*( even)?", chain)] == []

    @each(USUAL)
    def test_a_running_task_has_its_identity_and_pprof_the_tasks_time(self, command):
        self.sample(command, "churn")
        pprof = self.path.with_suffix(".pb.gz")
        dwell("export", self.path, "--format", "pprof", "-o", pprof)
        assert b"task_id" in gzip.decompress(pprof.read_bytes())
        options = ("--metric", "task", "--idle")
        dwell("export", self.path, *options, "--format", "pprof", "-o", pprof)
        assert (report("top", pprof, "--idle")["total"] ==
                report("top", self.path, *options)["total"])

    @each({**USUAL, "3.14": ASYNCIOS["3.14"]})
    def test_of_many_a_part_is_read_and_that_is_said(self, command):
        self.sample(command, 20000)
        answer = report("stuck", self.path, "--idle")
        spare = sum(group["count"] for group in answer["tasks"]
                    if short_name(group["stack"][group["culprit"]]) == "spare")
        # The others are a hundredth of all, and each that is drawn stands for 79.
        assert abs(spare - 20020) < 1000
        assert any("a random part" in note for note in answer["quality"]["notes"])

    @each({**USUAL, "3.14": ASYNCIOS["3.14"]})
    def test_the_reader_survives_damaged_memory(self, command):
        """It is built with sanitizers, whose reports `sample` looks for."""
        self.sample(command, "churn", with_damage=True)
        assert folded(self.path).total() > 0
