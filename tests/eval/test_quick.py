"""The quick cases of `make eval`: the shop's faults, as `record` sees them.
docs/internals/evidence.md has the figures that are held here."""
import pytest

from eval import SHOP_SECONDS
from eval.judge import SHOP, find_cause
from support.common import BUILD, report, run
from support.live import LiveTest

# The aim is 1. In these two, the shop's rightful compression costs as much as the fault.
KNOWN_MISSES = {"stat": 2, "refresh": 2}
# This fault costs 1.4% of the run more than the rendering does. That is 1.5 standard errors after
# 5 s, so chance would decide their order, and 4.4 after 40 s.
LONGER_SECONDS = {"stat": 40}


def findings(*arguments):
    return report("rank", *arguments, "--limit", 1000)["paths"]


@pytest.mark.cpus(1)
class TestShop(LiveTest):
    @classmethod
    def record_shop(cls, fault, seconds=SHOP_SECONDS):
        return cls.record("--", BUILD / "eval/shop", fault, seconds)[0]

    @classmethod
    def setup_class(cls):
        run(BUILD / "eval/shop", "healthy", 0)  # A guest's first reading of a file is slow.
        cls.healthy = cls.record_shop("healthy")

    @pytest.mark.parametrize("fault, cause, options", SHOP, ids=[case[0] for case in SHOP])
    def test_the_cause_comes_first(self, fault, cause, options):
        path = self.record_shop(fault, LONGER_SECONDS.get(fault, SHOP_SECONDS))
        rank, frames_off = find_cause(findings(path, *options), cause)
        assert rank and rank <= KNOWN_MISSES.get(fault, 1)
        assert frames_off == 0
        # Two commands are compared by their totals, which needs the same length.
        path = self.record_shop(fault) if fault in LONGER_SECONDS else path
        assert find_cause(findings(path, "--baseline", self.healthy), cause)[0] == 1

    def test_a_healthy_run_has_no_slow_call(self):
        assert findings(self.healthy, "--slow") == []
