"""dwell zoom on running programs, which must behave as they do without it."""
import json
import os
import re
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.common import BUILD, DWELL, MS, dwell, read_until, run, wait_until
from support.live import NOBODY, LiveTest, as_user
from support.routes import write_tokens
from support.zoom import changed_bytes


def program(name):
    return BUILD / "zoom" / name


def callees(report):
    return {call["function"]: call for call in report["calls"][1:] if not call.get("tail_call")}


def tail_calls(report):
    return {call["function"]: call["count"] for call in report["calls"] if call.get("tail_call")}


class ZoomTest(LiveTest):
    def attach(self, target, function, *options):
        zoom = self.start(DWELL, "zoom", "-p", target.pid, function, "--seconds", 300, *options)
        read_until(zoom.stderr, "measuring")
        return zoom

    def result(self, zoom):
        text = zoom.stdout.read()
        assert zoom.wait() == 0, zoom.stderr.read()
        return text

    def finish(self, target):
        self.go(target)
        return "ready\n" + target.stdout.read(), target.wait()

    def zoom(self, function, name, *arguments, method="all"):
        """The report of a whole run, which has to end as one without probes does."""
        target = self.start_ready(program(name), *arguments)
        zoom = self.attach(target, function, "--json", "--method", method)
        plain = run(program(name), *arguments, input="\n", check=False)
        assert self.finish(target) == (plain.stdout, plain.returncode)
        report = json.loads(self.result(zoom))
        assert report["ended"] == "exit"
        return report

    def assert_counts(self, call, count, unreturned=0):
        assert (call["count"], call["unreturned"]) == (count, unreturned), call


class TestKernels(ZoomTest):
    """What depends on the kernel."""

    def test_go_stacks_that_move(self):
        report = self.zoom("walker.descend", "grows")
        own = report["calls"][0]
        assert own["function"] == "main.(*walker).descend"
        self.assert_counts(own, 400)
        assert report["histogram"][0]["to_ns"] > 16 * MS
        self.assert_counts(callees(report)["time.Sleep"], 4)
        assert callees(report)["runtime.morestack_noctxt"]["count"] > 3

    @pytest.mark.each_kernel
    def test_later_threads_count_and_other_processes_do_not(self):
        target = self.start_ready(program("flows"), "threads")
        zoom = self.attach(target, "serve", "--json")
        other = run(program("flows"), "threads", input="\n", check=False)
        assert self.finish(target) == (other.stdout, 7)
        report = json.loads(self.result(zoom))
        self.assert_counts(report["calls"][0], 31, unreturned=1)
        assert report["calls"][0]["p50_ns"] > 1.9 * MS
        assert [call["callee"] for call in report["unfinished"]] == ["hang"]
        assert report["unfinished"][0]["tid"] > target.pid

    def test_a_process_in_a_pid_namespace(self):
        outer = self.start_ready("unshare", "--pid", "--kill-child", program("flows"), "jumps")
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        zoom = self.attach(SimpleNamespace(pid=pid), "jumped_over", "--json")
        assert self.finish(outer)[1] == 7
        self.assert_counts(json.loads(self.result(zoom))["calls"][0], 60, unreturned=20)

    def test_a_loop_at_the_entry_and_a_conditional_tail_call(self):
        report = self.zoom("count_down", "flows", "assembly")
        self.assert_counts(report["calls"][0], 60)
        assert tail_calls(report) == {"twice": 45}

    def test_killing_dwell_leaves_nothing(self):
        target = self.start_ready(program("flows"), "tight")
        zoom = self.attach(target, "tiny")
        assert changed_bytes(target.pid) > 0
        self.go(target)
        read_until(target.stdout, "ready")
        zoom.kill()
        zoom.wait()
        wait_until(lambda: not changed_bytes(target.pid), "the probes are gone")
        assert self.finish(target)[1] == 7


class TestFlows(ZoomTest):
    def test_recursion(self):
        report = self.zoom("descend", "flows", "recursion")
        self.assert_counts(report["calls"][0], 100)
        self.assert_counts(callees(report)["descend"], 99)
        assert report["histogram"][0]["to_ns"] > 16 * MS

    def test_longjmp(self):
        report = self.zoom("jumped", "flows", "jumps")
        self.assert_counts(report["calls"][0], 60, unreturned=20)
        self.assert_counts(callees(report)["maybe_jump"], 60, unreturned=20)

    def test_coroutines(self):
        report = self.zoom("yielding", "flows", "coroutines")
        self.assert_counts(report["calls"][0], 20)
        assert callees(report)["swapcontext"]["p50_ns"] > 3.8 * MS

    def test_exceptions(self):
        report = self.zoom("Till::charge", "throws")
        self.assert_counts(report["calls"][0], 60, unreturned=20)
        self.assert_counts(callees(report)["shop::check"], 60, unreturned=20)

    def test_panics(self):
        report = self.zoom("panics::charge", "panics")
        self.assert_counts(report["calls"][0], 60, unreturned=20)
        self.assert_counts(callees(report)["panics::check"], 60, unreturned=20)

    def test_switches_tail_calls_and_cold_parts_without_symbols(self):
        names = {line.split()[2]: f"flows-stripped+0x{int(line.split()[0], 16):x}"
                 for line in run("nm", "--defined-only", program("flows")).stdout.splitlines()}
        report = self.zoom(names["dispatch"], "flows-stripped", "branches")
        self.assert_counts(report["calls"][0], 60)
        assert tail_calls(report) == {names["twice"]: 10, names["thrice"]: 10}
        assert ({name: call["count"] for name, call in callees(report).items()} ==
                {names["thrice"]: 10, names["complain"]: 20, "getppid": 10})


class TestLimits(ZoomTest):
    def test_cheap_calls_lose_their_probes(self):
        target = self.start_ready(program("skewed"), "handle", 10**9, 1000, 0, 0)
        zoom = self.attach(target, "handle")
        at_first = changed_bytes(target.pid)
        assert at_first >= 40
        self.go(target)
        # The first to go can all be among the callees that are too cheap to be printed.
        wait_until(lambda: 0 < changed_bytes(target.pid) < 0.3 * at_first,
                   "most probes are removed")
        zoom.send_signal(signal.SIGINT)
        text = self.result(zoom)
        assert changed_bytes(target.pid) == 0
        target.kill()
        assert re.search(r"^handle \(skewed.c:\d+\) in process \d+\n[\d,]+ calls in ", text)
        assert re.search(r"of its time is in (?s:.*)% #+ .* step_1 \(skewed.c:\d+\)", text)
        assert "+ Timed for part of the run" in text

    def test_the_budget_ends_it(self):
        target = self.start_ready(program("flows"), "tight")
        zoom = self.attach(target, "tiny", "--json")
        self.go(target)
        report = json.loads(self.result(zoom))
        assert (report["ended"], changed_bytes(target.pid)) == ("budget", 0)
        assert "Ended early" in report["quality"]["notes"][0]
        assert self.finish(target)[1] == 7

    def test_the_programs_disk_is_let_go(self):
        disk = self.scratch()
        run("mount", "-t", "tmpfs", "none", disk)
        target = self.start_ready(shutil.copy(program("flows"), disk), "jumps")
        zoom = self.attach(target, "jumped_over")
        (disk / "flows").unlink()
        self.finish(target)
        assert "20 of the calls did not return" in self.result(zoom)
        run("umount", disk)

    def test_refusals(self):
        target = self.start_ready(program("flows"))
        self.assert_refused(dwell("zoom", "-p", target.pid, "holds_table", check=False), 2,
                            "data among its code")
        self.assert_refused(dwell("zoom", "-p", 2**22, "main", check=False), 1, "no process")
        self.assert_refused(dwell("zoom", "-p", 2, "main", check=False), 1, "kernel thread")
        self.assert_refused(dwell("zoom", "main", check=False), 2, "needs a pid")

    def test_through_the_daemon(self):
        tokens, read, admin = write_tokens(self.scratch(), NOBODY)
        os.chown(tokens, 0, 0)
        daemon = self.serve("--token-file", tokens)
        target = self.start_ready(program("flows"), "threads")
        ask = [*as_user(NOBODY), "env", f"DWELL_URL={daemon.url}", DWELL, "zoom", "-p", target.pid,
               "serve", "--token-file"]
        self.assert_refused(run(*ask, read, check=False), 1, "admin token", "sudo dwell zoom")

        client = self.start(*ask, admin, "--seconds", 300)
        wait_until(lambda: changed_bytes(target.pid), "the daemon attaches")
        client.kill()
        wait_until(lambda: not changed_bytes(target.pid), "the probes are gone")

        report = json.loads(run(*ask, admin, "--seconds", "0.1", "--json").stdout)
        assert (report["ended"], report["calls"][0]["count"]) == ("deadline", 0)
        assert report["calls"][0]["mean_ns"] is None

        client = self.start(*ask, admin, "--seconds", 300)
        wait_until(lambda: changed_bytes(target.pid), "the daemon attaches")
        daemon.process.kill()
        wait_until(lambda: not changed_bytes(target.pid), "the probes are gone")
        assert (client.wait(), self.finish(target)) == (1, ("ready\n1030\n", 7))
