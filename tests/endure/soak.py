"""The daemon under stress, ever new programs and threads, queries, and clients that stall."""
import itertools
import os
import shutil
import socket
import subprocess
import time
from collections import deque

from bench.figures import MB
from bench.live import memory_bytes
from common import run
from endure.files import descriptors
from live.harness import LiveTest

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
QUERIES = ("rank", "threads", "samples", "stuck", "syscalls?seconds=1", "top?lines=1")
STRESS = ("--fork 1 --pthread 1 --pthread-max 8 --mmap 1 --mmap-bytes 4M --switch 1 "
          "--switch-freq 500 --sched idle").split()


class Soak(LiveTest):
    def stalled_client(self, daemon):
        client = socket.create_connection(("127.0.0.1", int(daemon.url.rsplit(":", 1)[1])))
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.sendall(b"GET /api/v1/samples?since=20s HTTP/1.1\r\nHost: localhost\r\n\r\n")
        self.addCleanup(client.close)
        return client

    def test_memory_and_descriptors_level_off_and_the_kernel_is_unharmed(self):
        daemon, folder, stalled, seen = self.serve(), self.scratch(), deque(), []
        stress = self.start("stress-ng", *STRESS, "--timeout", SECONDS, cwd=folder,
                            stderr=subprocess.DEVNULL)
        for query in itertools.cycle(QUERIES):
            if stress.poll() is not None:
                break
            for _ in range(5):
                run(shutil.copy("/bin/true", folder / f"new-{time.monotonic_ns()}"))
            stalled.append(self.stalled_client(daemon))
            if len(stalled) > 4:
                stalled.popleft().close()
            daemon.api(query if "seconds" in query else f"{query}{'?&'['?' in query]}since=20s")
            time.sleep(2)
            seen.append((memory_bytes(daemon) / MB, descriptors(daemon)))
        third = len(seen) // 3
        thirds = [[sorted(part)[len(part) // 2] for part in zip(*seen[i * third:][:third])]
                  for i in range(3)]
        print("# medians of each third:",
              *(f"{mb:.0f} MB, {fds} descriptors;" for mb, fds in thirds),
              f"at most {max(seen)[0]:.0f} MB", flush=True)
        for middle, last in zip(*thirds[1:]):
            self.assertLessEqual(last, 1.1 * middle)
        self.assertNotRegex(run("dmesg").stdout, "BUG:|WARNING:|Oops|lockup|detected stall")
        daemon.process.terminate()
        self.assertEqual(daemon.process.wait(120), 0)
