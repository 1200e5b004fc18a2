"""The daemon under stress and ever new programs and threads: first with nobody reading, and then
with queries and clients that stall."""
import http.client
import itertools
import os
import re
import shutil
import statistics
import subprocess
import time
from collections import deque
from pathlib import Path

import pytest

from bench.figures import MB
from bench.live import descriptors, memory_bytes
from support.common import instant_ns, run
from support.live import LiveTest

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
UNREAD_PART = 0.4
QUERIES = ("rank?since=20s", "threads?since=20s", "samples?since=20s", "stuck?since=20s",
           "syscalls?seconds=1", "top?lines=1&since=20s")
STRESS = ("--fork 1 --pthread 1 --pthread-max 8 --mmap 1 --mmap-bytes 4M --switch 1 "
          "--switch-freq 500 --sched idle").split()
# So small that history is rolled up and trimmed within minutes, as the default is within days.
HISTORY_MB = 4
SOCKET_BYTES = 8192
STALLED_CLIENTS = 4


@pytest.mark.long
@pytest.mark.real_clock
class TestSoak(LiveTest):
    def setup_method(self):
        # The kernel would otherwise take a whole answer off the daemon's hands.
        for buffers in "tcp_rmem", "tcp_wmem":
            Path("/proc/sys/net/ipv4", buffers).write_text(f"4096 {SOCKET_BYTES} {SOCKET_BYTES}")
        self.daemon, self.folder = self.serve("--history-mb", HISTORY_MB), self.scratch()
        self.queries, self.stalled = itertools.cycle(QUERIES), deque()
        self.programs = 0

    def run_new_programs(self):
        for _ in range(5):
            self.programs += 1
            program = shutil.copy("/bin/sleep", self.folder / f"new-{self.programs}")
            run(program, "0.05")
            program.unlink()

    def stall_a_client(self):
        client = http.client.HTTPConnection(self.daemon.url.removeprefix("http://"), timeout=120)
        self.add_cleanup(client.close)
        client.request("GET", "/api/v1/samples?since=20s")
        response = client.getresponse()
        assert response.status == 200
        assert response.length > 4 * SOCKET_BYTES
        self.stalled.append((client, response))
        if len(self.stalled) > STALLED_CLIENTS:
            for each in self.stalled.popleft():
                each.close()

    def read(self):
        self.stall_a_client()
        self.daemon.api(next(self.queries))

    def watch(self, seconds, activity):
        """The daemon's megabytes and descriptors after each round."""
        deadline, seen = time.monotonic() + seconds, []
        while time.monotonic() < deadline:
            self.run_new_programs()
            activity()
            time.sleep(1)
            seen.append((memory_bytes(self.daemon) / MB, descriptors(self.daemon)))
        return seen

    def assert_level(self, stage, seen):
        """The first third is for filling caches."""
        third = len(seen) // 3
        for what, values in zip(("MB", "descriptors"), zip(*seen)):
            medians = [statistics.median(values[i * third:][:third]) for i in range(3)]
            print(f"# {stage}, {what}: medians of the thirds of {len(seen)} rounds",
                  *(f"{median:.0f}," for median in medians), f"at most {max(values):.0f}",
                  flush=True)
            assert medians[2] <= 1.1 * medians[1], [round(v) for v in values]

    def assert_old_detail_went_first(self):
        status = self.daemon.api("status")
        history, lost = status["history"], {k: n for k, n in status["losses"].items() if n}
        print(f"# {self.programs} new programs, {status['samples']:,} samples,",
              f"lost {lost or 'nothing'}", flush=True)
        assert history["bytes"] <= history["max_bytes"]
        assert instant_ns(history["detail_start"]) > instant_ns(status["started"])

    def assert_unsignalled(self, process):
        """It blocks every signal that can be blocked, so they stay pending."""
        status = Path(f"/proc/{process.pid}/status").read_text()
        assert re.findall(r"(?:Sig|Shd)Pnd:\s*(\w+)", status) == 2 * [16 * "0"]
        assert re.search(r"State:\s*[RSD]", status)

    def test_memory_and_descriptors_level_off_and_the_host_is_unharmed(self):
        witness = self.start("env", "--block-signal", "/usr/bin/python3", "-IS", "-c",
                             "import time\nwhile True: time.sleep(2)")
        stress = self.start("stress-ng", *STRESS, "--timeout", 2 * SECONDS, cwd=self.folder,
                            stderr=subprocess.DEVNULL)
        self.assert_level("unread", self.watch(UNREAD_PART * SECONDS, lambda: None))
        self.assert_level("read", self.watch((1 - UNREAD_PART) * SECONDS, self.read))
        assert stress.poll() is None
        stress.terminate()
        stress.wait()
        self.assert_unsignalled(witness)
        assert not re.search("BUG:|WARNING:|Oops|lockup|detected stall", run("dmesg").stdout)
        self.assert_old_detail_went_first()
        self.daemon.process.terminate()
        assert self.daemon.process.wait(120) == 0
