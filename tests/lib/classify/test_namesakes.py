"""Functions that have one name, in a real interpreter."""
from pathlib import Path

from support.common import report
from support.live import LiveTest

SPIN = "def {}():\n    for _ in range({}):\n        pass\n"
MAIN = """import time, orders, users
{}
end = time.monotonic() + 3
while time.monotonic() < end:
    for view in orders.handle, users.handle, report:
        view()
"""


class TestNamesakes(LiveTest):
    def test_two_cheaper_ones_do_not_pass_a_costlier_function(self):
        folder = self.scratch()
        (folder / "orders.py").write_text(SPIN.format("handle", 30_000))
        (folder / "users.py").write_text(SPIN.format("handle", 20_000))
        (folder / "main.py").write_text(MAIN.format(SPIN.format("report", 42_000)))
        path, _ = self.record("--", "/usr/bin/python3", "-S", folder / "main.py")
        culprits = [finding["frames"][finding["culprit"]]
                    for finding in report("rank", path, "--metric", "cpu")["paths"]]
        assert [(frame["function"], Path(frame["file"]).name) for frame in culprits[:3]] == [
            ("report", "main.py"), ("handle", "orders.py"), ("handle", "users.py")]
