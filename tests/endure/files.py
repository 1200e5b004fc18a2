"""Programs that have ended hold no descriptor, and no file system."""
import os
import shutil
import time

from common import run
from live.harness import LiveTest, wait_until


def descriptors(daemon):
    pid = daemon.process.pid
    return sum(len(os.listdir(f"/proc/{each}/fd"))
               for each in [pid, *run("pgrep", "-P", pid).stdout.split()])


class Files(LiveTest):
    limit, programs = 1024, 3000

    def test_distinct_programs_are_named_and_let_go(self):
        daemon = self.serve(prefix=("prlimit", f"--nofile={self.limit}"))
        disk = self.scratch()
        run("/bin/sleep", "0.1")
        run("mount", "-t", "tmpfs", "none", disk)
        since, before = daemon.now(), descriptors(daemon)
        for number in range(self.programs):
            shutil.copy("/bin/sleep", disk / "brief")
            run(disk / "brief", "0.03")
            os.rename(disk / "brief", disk / str(number))
        ended = time.monotonic()
        wait_until(lambda: not run("umount", disk, check=False).returncode, "it is unmounted")
        print(f"# unmounted after {time.monotonic() - ended:.1f} s", flush=True)
        wait_until(lambda: descriptors(daemon) <= before + 20, "the descriptors are closed")
        naps = daemon.folded(f"since={since}&comm=brief&metric=blocked").through("do_nanosleep_[k]")
        self.assert_share(naps.through("__libc_start_main", "nanosleep"), naps, 0.99)
