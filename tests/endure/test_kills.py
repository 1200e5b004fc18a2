"""Whenever the daemon or a worker is killed, nothing stays behind."""
import os
import random
import signal
import time

import pytest

from support.common import DWELL, run, wait_until
from support.live import LiveTest, list_bpf

ROUNDS = 12


@pytest.mark.long
@pytest.mark.real_clock
class TestKills(LiveTest):
    def assert_nothing_is_left(self):
        wait_until(lambda: not list_bpf("prog") and not list_bpf("link"), "nothing is attached")
        wait_until(lambda: run("pgrep", "-f", "^dwell worker", check=False).returncode,
                   "the workers are gone")

    def test_the_daemon_at_any_moment_of_its_start(self):
        folder, chance, start = self.scratch(), random.Random(1), time.monotonic()
        self.serve(state_dir=folder).process.kill()
        length = time.monotonic() - start
        for _ in range(ROUNDS):
            self.assert_nothing_is_left()
            process = self.start(DWELL, "serve", "--listen", 0, "--state-dir", folder,
                                 "--count-syscalls")
            time.sleep(length * chance.random() ** 2)
            process.kill()
            process.wait()
        self.assert_nothing_is_left()
        daemon = self.serve(state_dir=folder)
        assert "damaged" not in str(daemon.api("top?since=1h")["quality"]["notes"])
        daemon.process.kill()

    def test_its_workers_at_any_moment(self):
        daemon, chance = self.serve(), random.Random(2)
        for _ in range(ROUNDS):
            run("sh", "-c", "ls /usr/bin | sort")
            time.sleep(chance.random())
            for pid in run("pgrep", "-P", daemon.process.pid, check=False).stdout.split()[:2]:
                os.kill(int(pid), signal.SIGKILL)
            daemon.now()
        run("sh", "-c", "cp /bin/sleep later; ./later 1", cwd=self.scratch())
        assert daemon.folded("since=1m&comm=later").through("nanosleep")
        daemon.process.kill()
        self.assert_nothing_is_left()
