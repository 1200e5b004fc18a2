"""Programs that have ended hold no descriptor, no space and no file system."""
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.live import LOADS, descriptors
from support.common import DWELL, MS, run, wait_until
from support.live import LiveTest
from support.zoom import changed_bytes

LIMIT, PROGRAMS = 1024, 3000
NAP_NS = 100 * MS
# A file is closed once its chunk is named, and a chunk lasts five seconds.
RELEASE_SECONDS = 15


@pytest.mark.long
@pytest.mark.instruction_clock(1)
class TestFiles(LiveTest):
    def setup_method(self):
        self.daemon = self.serve("--listen", f"unix:{self.scratch()}/socket",
                                 prefix=("prlimit", f"--nofile={LIMIT}"))
        self.add_cleanup(self.daemon.process.kill)
        self.disk = self.scratch()
        run("mount", "-t", "tmpfs", "none", self.disk)

    def new_program(self, number):
        folder = self.disk / str(number)
        folder.mkdir()
        return shutil.copy(LOADS, folder / "brief")

    def assert_disk_is_let_go(self):
        ended = time.monotonic()
        for folder in self.disk.iterdir():
            shutil.rmtree(folder)
        wait_until(lambda: not shutil.disk_usage(self.disk).used, "the space is back")
        run("umount", self.disk)
        seconds = time.monotonic() - ended
        print(f"# emptied and unmounted after {seconds:.1f} s", flush=True)
        assert seconds < RELEASE_SECONDS

    def test_distinct_programs_are_named_and_let_go(self):
        programs = [self.new_program(number) for number in range(PROGRAMS)]
        since, before = self.daemon.now(), descriptors(self.daemon)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda program: run(program, "idle", 0, input="0\n"), programs))
        self.assert_disk_is_let_go()
        wait_until(lambda: descriptors(self.daemon) <= before + 20, "the descriptors are closed")
        print(f"# {before} descriptors before, {descriptors(self.daemon)} after", flush=True)
        naps = self.daemon.folded(f"since={since}&comm=brief&metric=blocked").through(
            "do_nanosleep_[k]")
        assert naps.total() > 0.9 * PROGRAMS * NAP_NS
        self.assert_share(naps.through("__libc_start_main", "main", "step_ns"), naps, 0.99)

    def test_so_is_one_that_the_daemon_zooms_into(self):
        target = self.start_ready(self.new_program(0), "idle", 0)
        zoom = self.start("env", f"DWELL_URL={self.daemon.urls[1]}", DWELL, "zoom", "-p",
                          target.pid, "step_rest", "--seconds", 300)
        wait_until(lambda: zoom.poll() is not None or changed_bytes(target.pid),
                   "the daemon attaches")
        if zoom.poll() is not None:
            pytest.fail(zoom.stderr.read())
        target.communicate("1\n")
        self.assert_disk_is_let_go()
        assert zoom.wait(60) == 0, zoom.stderr.read()
        assert "nanosleep" in zoom.stdout.read()
