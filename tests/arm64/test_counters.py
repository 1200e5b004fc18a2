"""Hardware events, from the counters that QEMU emulates on its instruction clock. There each
instruction takes one cycle and one nanosecond."""
import pytest
from pytest import approx

from support.common import folded, report, truths, workload
from support.live import LiveTest

PERIOD = 1000003


@pytest.mark.long
@pytest.mark.cpus(1)
@pytest.mark.instruction_clock(1)
class TestCounters(LiveTest):
    @classmethod
    def setup_class(cls):
        cls.path, done = cls.record("--budget", 5000, "-e", f"cycles,{PERIOD}", "-e",
                                    f"instructions,{PERIOD}", "--", workload("account"), 1)
        cls.truths = truths(done.stdout)

    def test_a_functions_counts_are_its_cpu_time(self):
        for metric in "cycles", "instructions":
            for name in "spin_left", "spin_right":
                truth = self.truths[name]["cpu_ns"]
                assert (folded(self.path, "--metric", metric).through(name).total() ==
                        approx(truth, abs=4 * (truth * PERIOD) ** 0.5)), (metric, name)

    def test_instructions_per_cycle(self):
        totals = report("cpus", self.path)["cpus"][0]["totals"]
        assert totals["instructions"] / totals["cycles"] == approx(1, abs=0.05)
