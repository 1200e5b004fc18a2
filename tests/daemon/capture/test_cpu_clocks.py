"""CPUs that are kept free for one program."""
import re
from pathlib import Path

from support.common import report, run, wait_until
from support.live import LiveTest, end

ISOLATED = "/sys/devices/system/cpu/isolated"


class TestIsolatedCpus(LiveTest):
    @classmethod
    def setup_class(cls):
        (listed := cls.scratch() / "isolated").write_text("1\n")
        run("mount", "--bind", listed, ISOLATED)
        cls.add_class_cleanup(run, "umount", ISOLATED)

    def watch(self, *options):
        """A report on a program that starts on the isolated CPU, and that daemon."""
        daemon = self.serve(*options)
        self.add_cleanup(end, daemon.process)
        busy = self.start("taskset", "-c", 1, "sh", "-c", "while :; do :; done")
        self.add_cleanup(end, busy)
        wait_until(lambda: Path(f"/proc/{busy.pid}/comm").read_text() == "sh\n", "it runs")
        return report("top", daemon.url, "--seconds", 0.5, "--pid", busy.pid, "--metric", "cpu",
                      ), daemon

    def test_they_are_left_alone_and_that_is_said(self):
        top, daemon = self.watch()
        assert top["total"] == 0
        assert "Isolated CPUs are not sampled" in str(top)
        for task in Path(f"/proc/{daemon.process.pid}/task").iterdir():
            assert re.search(r"Cpus_allowed_list:\s0\n", (task / "status").read_text())

    def test_they_are_sampled_if_that_is_asked_for(self):
        top, _ = self.watch("--sample-isolated")
        assert top["total"] > 0 and "Isolated" not in str(top)
