"""Runtimes lock, sleep and read through the same calls with which they wait for work."""
import signal
from pathlib import Path

from common import BUILD, ROOT, functions, run, wait_until
from field.test_python import PYTHONS
from live.harness import LiveTest

SCRIPT = ROOT / "tests/field/languages/waits.py"
IDLE = "idle"


class Waits(LiveTest):
    @classmethod
    def setUpClass(cls):
        cls.pythons = {version: cls.start_ready(PYTHONS[version], "-S", SCRIPT)
                       for version in ("3.10", "debian") if PYTHONS[version].exists()}
        cls.stopped = cls.start_ready(PYTHONS["debian"], "-S", "-c",
                                      "import select; print('ready', flush=True); "
                                      "poll = select.poll(); poll.register(0); poll.poll(3600000)")
        # Only compiled methods have names.
        cls.java = cls.start_ready(
            "java", "-XX:+PreserveFramePointer", "-XX:-Inline", "-Xcomp", "-XX:TieredStopAtLevel=1",
            "-XX:CompileCommand=compileonly,java.util.concurrent.locks.*::*",
            "-XX:CompileCommand=compileonly,sun.nio.ch.NioSocketImpl::*", "-XX:+UseSerialGC",
            "-cp", BUILD / "field/languages", "Waits")
        run("jcmd", "-J-Xint", cls.java.pid, "Compiler.perfmap")
        cls.stopped.send_signal(signal.SIGSTOP)
        wait_until(lambda: "stopped" in Path(f"/proc/{cls.stopped.pid}/status").read_text(),
                   "it has stopped")
        cls.stopped.send_signal(signal.SIGCONT)
        cls.daemon = cls.serve()

    def assert_verdicts(self, process, names_of, expected):
        def verdicts():
            threads = self.daemon.api(f"stuck?limit=100&pid={process.pid}")["threads"]
            found = {name: IDLE if thread["idle"] else thread["wait_kind"] for thread in threads
                     for name in names_of(thread) if name in expected}
            return len(found) == len(expected) and found

        self.assertEqual(wait_until(verdicts, "each wait is listed"), expected)

    def test_java(self):
        self.assert_verdicts(self.java, lambda thread: [thread["thread"]], {
            "monitor": "lock", "lock": "lock", "sleep": "sleep", "read": "network",
            "signal": IDLE, "queue": IDLE, "Finalizer": IDLE, "VM Thread": IDLE})

    def check_python(self, version):
        if version not in self.pythons:
            self.skipTest(f"Python {version} comes from conda-forge, which needs micromamba")
        self.assert_verdicts(self.pythons[version], lambda thread: functions(thread["stack"]), {
            "in_sleep": "sleep", "in_read": "network", "in_queue": IDLE, "in_select": IDLE,
            "in_accept": IDLE, "in_server": IDLE})

    def test_a_python_that_sleeps_in_select(self):
        self.check_python("3.10")

    def test_debians_stripped_python(self):
        self.check_python("debian")

    def test_a_poll_is_still_idle_once_a_signal_has_restarted_it(self):
        self.assert_verdicts(self.stopped, lambda thread: [thread["syscall"]],
                             {"restart_syscall": IDLE})
