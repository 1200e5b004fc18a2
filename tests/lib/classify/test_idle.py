"""Runtimes lock, sleep and read through the same calls with which they wait for work."""
import signal
from operator import itemgetter
from pathlib import Path

import pytest

from support.common import BUILD, ROOT, functions, read_until, wait_until
from support.live import LiveTest
from support.pythons import PYTHONS

SCRIPT = ROOT / "tests/workloads/languages/waits.py"
PROGRAMS = BUILD / "field/languages"
ANY = None


def job_of(thread):
    return next((name for name in functions(thread["stack"])
                 if name.startswith(("in_", "_shutdown"))), None)


class TestWaits(LiveTest):
    @classmethod
    def setup_class(cls):
        cls.java = cls.start("java", "-Xint", "-XX:+UseG1GC", "-cp", PROGRAMS, "Waits")
        cls.pythons = {version: cls.start_ready(PYTHONS[version], "-S", SCRIPT)
                       for version in ("3.10", "debian") if PYTHONS[version].exists()}
        cls.rust = cls.start_ready(PROGRAMS / "waits")
        cls.node = cls.start_ready("node", "-e", "console.log('ready'); setTimeout(Date, 3600000)")
        cls.stopped = cls.start_ready(PYTHONS["debian"], "-S", "-c",
                                      "import select; print('ready', flush=True); "
                                      "poll = select.poll(); poll.register(0); poll.poll(3600000)")
        cls.filter = cls.start("grep", "x")
        read_until(cls.java.stdout, "ready")
        cls.stopped.send_signal(signal.SIGSTOP)
        wait_until(lambda: "stopped" in Path(f"/proc/{cls.stopped.pid}/status").read_text(),
                   "it has stopped")
        cls.stopped.send_signal(signal.SIGCONT)
        cls.daemon = cls.serve()

    def assert_verdicts(self, process, name_of, kinds, holders=()):
        """No client awaits any of these, so only locks make delays: of waiters, and of holders."""
        def list_threads():
            threads = self.daemon.api(f"stuck?limit=100&pid={process.pid}")["threads"]
            return set(kinds) <= set(map(name_of, threads)) and threads

        threads = wait_until(list_threads, "each wait is listed")
        found = {name_of(thread): thread["wait_kind"] for thread in threads}
        assert {name: kinds[name] and found[name] for name in kinds} == kinds
        assert ({name_of(thread) for thread in threads if not thread["idle"]} ==
                {name for name, kind in kinds.items() if kind == "lock"} | set(holders))

    def test_java(self):
        self.assert_verdicts(self.java, itemgetter("thread"), {
            "monitor": "lock", "lock": "lock", "sleep": "sleep", "read": "network",
            "signal": ANY, "queue": ANY, "Signal Dispatch": ANY, "GC Thread#0": ANY},
            holders=["java"])

    def test_rust(self):
        self.assert_verdicts(self.rust, itemgetter("thread"), {
            "lock": "lock", "sleep": "sleep", "channel": ANY, "condition": ANY})

    def test_node(self):
        self.assert_verdicts(self.node, itemgetter("tid"), {self.node.pid: ANY})

    def test_a_filter(self):
        self.assert_verdicts(self.filter, itemgetter("comm"), {"grep": ANY})

    def check_python(self, version):
        if version not in self.pythons:
            pytest.skip(f"Python {version} comes from conda-forge, which needs micromamba")
        self.assert_verdicts(self.pythons[version], job_of, {
            "in_sleep": "sleep", "in_read": "network", "in_queue": ANY, "in_select": ANY,
            "in_simple_queue": ANY, "in_accept": ANY, "in_server": ANY, "_shutdown": ANY})

    def test_a_python_that_sleeps_in_select(self):
        self.check_python("3.10")

    def test_debians_stripped_python(self):
        self.check_python("debian")

    def test_a_poll_is_still_idle_once_a_signal_has_restarted_it(self):
        self.assert_verdicts(self.stopped, itemgetter("syscall"), {"restart_syscall": ANY})
