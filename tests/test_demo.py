"""What `make demo` starts, and the commands that it suggests."""
import os
import re
import signal
import subprocess

from support.common import BUILD, ROOT, read_until, report, wait_until
from support.live import LiveTest

CULPRITS = {"redis-server": "keysCommand", "report": "shout", "pool": "update_table"}
# The demo's history and socket are in the default folders, where later tests would find them.
OWN_STATE = ("unshare", "--mount", "sh", "-c",
             'mount -t tmpfs none /var/lib && mount -t tmpfs none /run && exec "$@"', "sh")


def first_culprit(program):
    paths = report("rank", "--comm", program)["paths"]
    return paths and paths[0]["frames"][paths[0]["culprit"]]["function"]


class TestDemo(LiveTest):
    def test_each_suggested_rank_names_its_programs_fault(self):
        demo = self.start(*OWN_STATE, ROOT / "tests/demo", BUILD, 7117, start_new_session=True,
                          stderr=subprocess.STDOUT)
        self.add_cleanup(os.killpg, demo.pid, signal.SIGKILL)
        text = read_until(demo.stdout, "Press Ctrl-C")
        assert re.findall(r"dwell rank --comm (\S+)", text) == list(CULPRITS)
        for program, culprit in CULPRITS.items():
            wait_until(lambda: first_culprit(program) == culprit, f"{program} shows {culprit}")
