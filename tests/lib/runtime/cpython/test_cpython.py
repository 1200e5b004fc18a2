"""CPython, unmodified and with no flags."""
import os
import re
import shutil

import pytest

from support.common import ROOT, folded, functions, read_until
from support.live import end
from support.pythons import PYTHONS
from support.stacks import StackTest

SCRIPT = ROOT / "tests/workloads/languages/service.py"
SHAPES = ROOT / "tests/workloads/languages/shapes.py"
LINES = SCRIPT.read_text().splitlines()


class TestPython(StackTest):
    frequency = 99

    @classmethod
    def setup_class(cls):
        # All start before the daemon, so that their dozing threads are never seen to run.
        cls.services = {version: cls.start_ready(path, "-S", SCRIPT)
                        for version, path in PYTHONS.items() if path.exists()}
        cls.daemon = cls.serve()

    def load(self, version):
        """Returns the query for a few seconds of that version's service under load."""
        if version not in self.services:
            pytest.skip(f"Python {version} comes from conda-forge, which needs micromamba")
        service = self.services[version]
        self.go(service)
        read_until(service.stdout, "serving")
        self.add_cleanup(end, service)
        query = self.watch(f"pid={service.pid}", 200)
        end(service)
        return query

    def assert_line(self, nodes, function, words):
        node = max((node for node in nodes if (node["function"] or "").endswith(function)),
                   key=lambda node: node["cost"])
        assert node["file"] == str(SCRIPT)
        assert words in LINES[node["line"] - 1]

    def check(self, version):
        query = self.load(version)
        stacks = self.daemon.folded(query)
        self.assert_share(stacks.where(lambda stack: "[truncated]" not in stack), stacks, 0.99)
        nodes = self.daemon.api(f"tree?idle&limit=100000&{query}")["nodes"]
        self.assert_line(nodes, "respond", "the line that calls C")
        self.assert_line(nodes, "doze", "the line that sleeps")
        self.assert_line(nodes, "compete", "weigh(1)")

        # No Python frame is missing, out of order, or in the wrong thread.
        ours = {node["function"] for node in nodes if node["file"] == str(SCRIPT)}
        respond = "respond" if version == "3.10" else "Handler.respond"
        known = [("<module>", "main", "ask"), ("doze",), ("compete", "weigh"),
                 ("serve", respond, "weigh"), ("serve", respond, "größen")]
        chains = {tuple(name for name in stack if name in ours) for stack in stacks}
        assert {chain for chain in chains
                if not any(path[:len(chain)] == chain for path in known)} == set()
        assert set(known[:4]) <= chains
        self.assert_share(stacks.where(lambda stack: ours & set(stack)), stacks, 0.99)

        # sorted() calls back into Python, so native frames stand between the two.
        for stack in stacks.through(respond, "weigh"):
            between = stack[stack.index(respond) + 1:stack.index("weigh")]
            assert "_PyEval_EvalFrameDefault" in between[-1:], stack
            assert len(between) > 3, stack
        without_gil = self.daemon.folded(query + "&metric=blocked").where(
            lambda stack: "pthread_cond_timedwait" in stack)
        assert without_gil.through("ask").total() > 0
        not_hidden = self.daemon.api(f"top?metric=blocked&limit=1000&{query}")["functions"]
        assert "pthread_cond_timedwait" in functions(not_hidden)

        first = self.daemon.api(f"rank?metric=cpu&{query}")["paths"][0]
        assert functions(first["frames"])[first["culprit"]] == "weigh"
        assert re.search("hot line|for i in", LINES[first["frames"][first["culprit"]]["line"] - 1])

    def test_3_10(self):
        self.check("3.10")

    def test_3_11(self):
        self.check("3.11")

    def test_3_12(self):
        self.check("3.12")

    def test_3_13(self):
        self.check("3.13")

    def test_3_14(self):
        self.check("3.14")

    def test_3_15(self):
        self.check("3.15")

    def test_debians_stripped_build(self):
        self.check("debian")

    def test_a_stripped_program_that_embeds_it_and_exports_nothing(self):
        stacks = self.daemon.folded(self.load("embedded"))
        assert stacks.through("serve", "Handler.respond", "weigh")
        assert stacks.through("doze")

    def test_an_unknown_version_keeps_its_native_frames_and_says_so(self):
        answer = self.daemon.api("top?" + self.load("3.9"))
        assert "_PyEval_EvalFrameDefault" in functions(answer["functions"])
        assert "weigh" not in functions(answer["functions"])
        assert "unknown version" in " ".join(answer["quality"]["notes"])

    def test_a_new_process_and_its_forked_child(self):
        script = ("import os, time\n"
                  "def child(): [time.sleep(0.1) for _ in range(20)]\n"
                  "os.wait() if os.fork() else child()\n")
        process = self.start(PYTHONS["debian"], "-S", "-c", script)
        process.wait()
        stacks = self.daemon.folded(f"since=1m&pid={process.pid}&children")
        assert stacks.through("<module>", "child").total() > 1e9

    def start_shape(self, version, *words, **options):
        if not PYTHONS[version].exists():
            pytest.skip(f"Python {version} comes from conda-forge, which needs micromamba")
        process = self.start_ready(PYTHONS[version], "-S", SHAPES, *words, **options)
        self.add_cleanup(end, process)
        return process

    def waits_of(self, *processes):
        """For each, its waits in one second from now, and the notes on them."""
        self.daemon.api("labels?seconds=1&pid=1")  # Their first moments have no Python frames.
        window = self.daemon.api("labels?seconds=1&pid=1")["window"]
        for process in processes:
            end(process)
            query = (f"pid={process.pid}&metric=blocked&idle"
                     f"&since={window['start']}&until={window['end']}")
            yield (self.daemon.folded(query),
                   " ".join(self.daemon.api("top?" + query)["quality"]["notes"]))

    def test_a_renamed_program(self):
        renamed = shutil.copy(PYTHONS["debian"], self.scratch() / "billing")
        [(stacks, _)] = self.waits_of(self.start_ready(renamed, "-S", SHAPES, "deep"))
        self.assert_share(stacks.through("descend", "doze"), stacks, 1)

    def test_calls_through_sub_interpreters_keep_their_order(self):
        processes = [self.start_shape(version, "nested") for version in ("debian", "3.15")]
        for stacks, _ in self.waits_of(*processes):
            assert ({tuple(name for name in stack if name in
                           ("<module>", "nested", "relay", "doze")) for stack in stacks} ==
                    {("<module>", "nested", "<module>", "relay", "<module>", "doze")})

    def test_frames_beyond_the_limit_are_marked_and_explained(self):
        [(stacks, notes)] = self.waits_of(self.start_shape("3.14", "deep"))
        assert ({stack[1:4] for stack in stacks} ==
                {("[truncated]", "_PyEval_EvalFrameDefault", "descend")})
        assert "deeper than 512" in notes
        assert "--stack-kb" not in notes

    def check_jit(self, version):
        process = self.start_shape(version, "hot", env={**os.environ, "PYTHON_JIT": "1"})
        self.daemon.now()
        self.go(process)
        query = self.watch(f"pid={process.pid}", 150)
        stacks = self.daemon.folded(query + "&metric=cpu")
        assert stacks.through("weigh", "[anonymous code]")
        self.assert_share(stacks.through("_start", "<module>", "hot"), stacks, 0.99)
        assert "perf map" not in " ".join(self.daemon.api("top?" + query)["quality"]["notes"])

    def test_the_jit_of_3_13(self):
        self.check_jit("3.13")

    def test_the_jit_of_3_14(self):
        self.check_jit("3.14")

    def test_the_jit_of_3_15(self):
        self.check_jit("3.15")

    def test_children_that_live_for_30_ms_have_their_frames(self):
        parent = self.start_shape("debian", "forks")
        self.daemon.api("labels?seconds=1&pid=1")
        parent.communicate("20\n")
        stacks = self.daemon.folded(f"since=1m&pid={parent.pid}&children&metric=blocked&idle")
        sleeps = stacks.where(lambda stack: "clock_nanosleep" in stack)
        self.assert_share(sleeps.through("<module>", "forks"), sleeps, 1)

    def test_children_in_their_parents_memory_have_the_frames_of_their_own_moment(self):
        script = ("import subprocess, time\n"
                  "def first(): [subprocess.run('/bin/true') for _ in range(40)]\n"
                  "def second(): [subprocess.run('/bin/true') for _ in range(40)]\n"
                  "time.sleep(1); first(); second(); time.sleep(1)\n")
        path, _ = self.record("-F", 999, "--", PYTHONS["debian"], "-S", "-c", script)
        children = folded(path, "--metric", "cpu").through("__x64_sys_execve_[k]").where(
            lambda stack: "Popen._execute_child" in stack)
        first, second = (children.through("<module>", name, "run") for name in ("first", "second"))
        assert first and second and first + second == children


@pytest.mark.long
class TestManyPythons(StackTest):
    def test_a_quiet_python_keeps_its_frames_through_five_thousand_forks(self):
        daemon, shape = self.serve(), ("/usr/bin/python3", "-S", SHAPES)
        quiet = self.start_ready(*shape, "hot")
        daemon.api("labels?seconds=1&pid=1")
        self.start_ready(*shape, "forks", "quick").communicate("5000\n")
        self.go(quiet)
        stacks = daemon.folded(f"seconds=2&pid={quiet.pid}&metric=cpu")
        self.assert_share(stacks.through("<module>", "hot"), stacks, 0.99)
