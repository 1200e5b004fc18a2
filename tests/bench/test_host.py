"""A host with Redis, PostgreSQL and nginx busy: the daemon's memory and history. Also saves that
load's records, and perf's, for test_native.py."""
import contextlib
import os
import sqlite3
import subprocess
import time
from collections import Counter

import pytest

from bench.figures import MB
from bench.live import Benchmark, memory_parts
from support.common import BUILD, OUT, SECOND, read_until, run, wait_until
from support.postgresql import Cluster
from support.redis import RedisTest

HOUR = 3600
MINUTES, RAW_SECONDS = 5, 20
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def hour_bytes(path):
    """Of full detail, with its share of SQLite's own bytes. Each hour starts a dictionary, whose
    growth keeps falling. The rest of the hour is taken to grow as the last minute here did."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        stored, = db.execute("SELECT sum(bytes) FROM segments").fetchone()
        chunks = db.execute(
            "SELECT c.start_ns, c.end_ns, length(dictionary) + length(data) FROM chunks c JOIN"
            " segments s ON s.id = segment WHERE NOT resolution_ns ORDER BY c.id").fetchall()
    chunks.pop()  # The clients had stopped.
    start_ns, end_ns = chunks[0][0], chunks[-1][1]
    last = [chunk for chunk in chunks if chunk[1] > end_ns - 60 * SECOND]
    rate = sum(size for *_, size in last) / (end_ns - last[0][0])
    total = sum(size for *_, size in chunks) + rate * (HOUR * SECOND - (end_ns - start_ns))
    return total * path.stat().st_size / stored


def avoid_the_full_hour():
    """Its new dictionary would be counted twice, and be taken for the usual growth."""
    left = HOUR - time.time() % HOUR
    if left < (MINUTES + 2) * 60:
        time.sleep(left)


@pytest.mark.real_clock
class TestHost(Benchmark, RedisTest):
    @classmethod
    def start_postgresql(cls):
        pgbench = Cluster(cls, cls.add_class_cleanup).client("pgbench")
        run(*pgbench, "-i", "-I", "dtGvp", "postgres")
        cls.start(*pgbench, "-n", "-c", 4, "-T", 3600, "postgres", **QUIET)
        cls.signal_clients("STOP")

    @classmethod
    def start_nginx(cls):
        folder, url = cls.scratch(), "http://127.0.0.1:8391/page"
        (folder / "page").write_text("some text\n" * 500)
        (folder / "conf").write_text(
            f"daemon off; worker_processes 2; pid {folder}/pid; events {{}} http {{ "
            f"access_log off; server {{ listen 127.0.0.1:8391; root {folder}; }} }}")
        server = cls.start("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "conf", **QUIET)
        cls.add_class_cleanup(server.wait, 60)
        cls.add_class_cleanup(server.terminate)
        wait_until(lambda: not run("curl", "-sf", url, check=False).returncode, "nginx is up")
        cls.start("wrk", "-t1", "-c8", "-d3600", url, **QUIET)
        cls.signal_clients("STOP")

    @classmethod
    def setup_class(cls):
        super().setup_class()
        cls.start_postgresql()
        cls.start_nginx()
        cls.start_redis()
        cls.start_benchmark()
        cls.signal_clients("STOP")

    @staticmethod
    def signal_clients(name):
        """They rest while something starts, which would take a busy guest many minutes."""
        run("pkill", f"-{name}", "-P", os.getpid(), "^(pgbench|wrk|redis-bench)")

    def let_clients_run(self):
        """An emulated daemon needs many times its usual share of a CPU, so it comes first."""
        loads = run("pgrep", "^(pgbench|postgres|wrk|nginx|redis)").stdout.split()
        run("renice", "-n", 19, "-p", *loads, check=False)
        self.signal_clients("CONT")
        self.add_cleanup(self.signal_clients, "STOP")

    def test_memory_and_history(self):
        folder = self.scratch()
        avoid_the_full_hour()
        daemon = self.serve(state_dir=folder)
        self.let_clients_run()
        before, readings = daemon.api("status"), []
        for _ in range(MINUTES * 6):
            time.sleep(10)
            readings.append(memory_parts(daemon))
        after = daemon.api("status")
        self.signal_clients("STOP")
        daemon.process.terminate()
        daemon.process.wait(60)
        run("cp", folder / "history.dwell", OUT / "host.dwell")
        seconds = (after["uptime_ns"] - before["uptime_ns"]) / SECOND
        self.show("samples a second", f"{(after['samples'] - before['samples']) / seconds:.0f}")
        self.show("lost", {cause: count for cause, count in after["losses"].items() if count})
        memory = [parts.total() / MB for parts in readings]
        self.show("MB at the peak", {part: round(size / MB) for part, size
                                     in max(readings, key=Counter.total).items()})
        self.show("MB of memory, every ten seconds", " ".join(f"{mb:.0f}" for mb in memory))
        self.aim("memory", max(memory), 80, "{:.0f} MB")
        self.aim("history of a day", 24 * hour_bytes(folder / "history.dwell") / MB, 250,
                 "{:.0f} MB")

    def test_records_are_saved(self):
        raw, scratch = OUT / "raw", self.scratch()
        raw.mkdir(exist_ok=True)
        tap = self.start(BUILD / "tests/tap", scratch, "record", "-a", "-F", 49, "--seconds",
                         RAW_SECONDS, "-o", scratch / "live.dwell")
        read_until(tap.stderr, "recording")
        self.let_clients_run()
        time.sleep(RAW_SECONDS)
        self.signal_clients("STOP")
        assert "saved" in tap.communicate()[1]
        self.let_clients_run()
        run("perf", "record", "-a", "-q", "-N", "-e", "cpu-clock", "-F", 299, "--call-graph",
            "dwarf", "-o", scratch / "perf.data", "--", "sleep", RAW_SECONDS)
        self.signal_clients("STOP")
        run("cp", *scratch.iterdir(), raw)
