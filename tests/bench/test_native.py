"""User space at this machine's own speed, on what test_host.py saved. Loads no BPF. Times are CPU
time, which a busy machine changes least."""
import contextlib
import json
import math
import sqlite3
import time

import pytest

from bench.figures import MB, Figures, usage_of
from support.common import BUILD, OUT, SECOND, run

RAW = OUT / "raw"
HOUR = 3600
# The last hour is then half in a finished segment, and the last rollup is some minutes old.
QUERIED_SECONDS = HOUR + HOUR // 2 + 100
GUEST_CPUS = 2


def cpu_seconds(*command):
    return usage_of(*command).seconds


def repeat_hour(path, times):
    """Copies the finished hour and its rollups to the hours before."""
    with sqlite3.connect(path) as db:
        columns = [row[1] for row in db.execute("PRAGMA table_info(segments)")]
        last, = db.execute("SELECT max(id) FROM segments").fetchone()
        for hour in range(1, times + 1):
            ids = last * hour
            changed = {"id": f"id + {ids}", "origin": f"iif(origin, origin + {ids}, 0)",
                       "clock_ns": f"clock_ns - {hour * HOUR * SECOND}"}
            db.execute(f"INSERT INTO segments SELECT {','.join(changed.get(c, c) for c in columns)}"
                       " FROM segments WHERE id <= ? AND (rolled OR origin IN"
                       " (SELECT id FROM segments WHERE rolled))", (last,))
            db.execute(f"INSERT INTO chunks SELECT NULL, segment + {ids}, start_ns, end_ns,"
                       " first_ns, last_ns, dictionary, data FROM chunks WHERE segment <= ? AND"
                       f" segment + {ids} IN (SELECT id FROM segments) ORDER BY id", (last,))
    db.close()


def last(path, seconds):
    """The options for a window that ends with the history."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        end_ns, = db.execute("SELECT max(end_ns + clock_ns) FROM segments").fetchone()
    since, until = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(end_ns // SECOND - back))
                    for back in (seconds, 0))
    return "--since", since, "--until", until


class TestNative(Figures):
    def play(self, seconds, copies, sleepers=None):
        folder = self.scratch()
        done = run(BUILD / "bench/speed", RAW, folder, seconds, copies, sleepers or copies,
                   timeout=3600)
        return json.loads(done.stdout), folder / "history.dwell"

    def test_unwinding_naming_and_storing(self):
        script = ("perf", "script", "--force", "--no-inline", "--kallsyms", RAW / "kallsyms", "-i",
                  RAW / "perf.data")
        samples = len(run(*script, "-F", "tid", "-G").stdout.splitlines())
        peer = samples / cpu_seconds(*script)
        played, _ = self.play(300, 1)
        ours = played["stacks"] / played["cpu_ns"] * SECOND
        self.show("perf script", f"{peer:,.0f} samples a second")
        self.show("dwell", f"{ours:,.0f} stacks a second, {ours / peer:.1f} times as many")
        self.aim("time for a stack, of perf script's", peer / ours, 1 / 20, "{:.1%}")

    def sleepers_for(self, threads, copies):
        """The copies of each sleeping thread that bring the host to so many."""
        one, two = (self.play(1, 1, sleepers)[0]["threads"] for sleepers in (1, 2))
        asleep = two - one
        return math.ceil((threads - (one - asleep) * copies) / asleep)

    @pytest.mark.parametrize("cpus, threads", [(128, 25_000), (512, 100_000)])
    def test_a_large_host(self, cpus, threads):
        copies = cpus // GUEST_CPUS
        played, _ = self.play(60, copies, self.sleepers_for(threads, copies))
        seconds = played["played_ns"] / SECOND
        self.show(f"{cpus} CPUs", f"{played['threads']:,} threads; "
                  f"{played['stacks'] / seconds:,.0f} stacks and "
                  f"{played['bytes'] / seconds / MB:.0f} MB a second; "
                  f"{played['resident_bytes'] / MB:.0f} MB resident, with the saved records")
        self.aim(f"{cpus} CPUs, share of one",
                 (played["cpu_ns"] + played["rollup_ns"]) / played["played_ns"], 1, "{:.0%}")

    def test_queries(self):
        played, path = self.play(QUERIED_SECONDS, 1)
        self.show("rolling up", f"{played['rollup_ns'] / played['played_ns']:.2%} of a core, "
                  f"beside {played['cpu_ns'] / played['played_ns']:.2%} for the rest")
        self.aim("watching for incidents, share of a core",
                 played["watch_ns"] / played["played_ns"], 0.0005, "{:.3%}")
        repeat_hour(path, 23)
        self.aim("searching a day that no daemon watched for incidents",
                 cpu_seconds(BUILD / "dwell", "incidents", path, *last(path, 24 * HOUR)), 1,
                 "{:.2f} s")
        for what, seconds, most in (("hour", HOUR, 0.3), ("day", 24 * HOUR, 2)):
            for name, *options in (("rank",), ("export", "--format", "pprof")):
                self.aim(f"{name} of the last {what}",
                         cpu_seconds(BUILD / "dwell", name, path, *options, *last(path, seconds)),
                         most, "{:.2f} s")
