"""The lengths of runs that `rank` prints, beside the programs' own clocks."""
import re
import shutil
import statistics
import sys

import pytest
from pytest import approx

from eval.host import ANSWERS, PROGRAMS, SOURCES, Host
from support.common import dwell, report

TOLERANCE = 0.25
UNITS = {"us": 1e3, "ms": 1e6, "s": 1e9}
LENGTH = r"(at least )?([\d.]+)(?:-([\d.]+))? (us|ms|s)( on average)?"


@pytest.mark.long
class TestLengths(Host):
    def clock(self, name):
        """In the guest's memory: a call prints its length itself, which must take no time."""
        self.name = f"length-{name}"
        self.truth = self.scratch() / f"{self.name}.clock"
        file = open(self.truth, "w")
        self.add_cleanup(file.close)
        return file

    def check(self, comm, function):
        """Returns whether a length was printed."""
        self.ask(self.name, 10)
        rank = ANSWERS / f"{self.name}.dwell", "--comm", comm, "--limit", 1
        first, = report("rank", *rank)["paths"]
        assert first["frames"][first["culprit"]]["function"] == function
        text = dwell("rank", *rank).stdout
        truth = [int(line) for line in self.truth.read_text().split()]
        shutil.copy(self.truth, ANSWERS)
        lengths = re.findall(LENGTH, "".join(re.findall(r"^ +runs .*", text, re.M)))
        for is_cut, low, high, unit, is_mean in lengths:
            own = statistics.mean(truth) if is_mean else max(truth)
            for printed in (float(low) * UNITS[unit], float(high or low) * UNITS[unit]):
                assert (max(printed, own) if is_cut else printed) == approx(own, rel=TOLERANCE)
        return bool(lengths)

    @pytest.mark.parametrize("work_ms, pause_ms", [(300, 100), (2000, 100), (2000, 0)])
    def test_c(self, work_ms, pause_ms):
        self.launch(PROGRAMS / "clocked", work_ms, pause_ms,
                    stdout=self.clock(f"c-{work_ms}-{pause_ms}"))
        assert self.check("clocked", "clocked") or not pause_ms

    @pytest.mark.parametrize("kind", ["threads", "asyncio"])
    @pytest.mark.parametrize("clients", [0, 4])
    def test_python(self, kind, clients):
        port = self.listen(sys.executable, "-S", SOURCES / "clocked.py", kind, "{port}",
                           stdout=self.clock(f"{kind}-{clients}"))
        self.load(port, "", clients) if clients else self.repeat(f"curl 127.0.0.1:{port}")
        assert self.check("python3", "clocked") or clients or kind == "asyncio"

    @pytest.mark.parametrize("clients", [0, 4])
    def test_go(self, clients):
        port = self.listen(PROGRAMS / "gateway", "{port}", stdout=self.clock(f"go-{clients}"))
        self.load(port, "hot", clients) if clients else self.repeat(f"curl 127.0.0.1:{port}/hot")
        self.check("gateway", "main.scoreOffers")
