"""The quick cases of `make eval`: the shop's faults, as `record` sees them.
docs/internals/evidence.md has the figures that are held here."""
import pytest

from eval import SHOP_SECONDS
from eval.judge import SHOP, find_cause
from support.common import BUILD, report, run
from support.live import LiveTest

# The aim is 1. In these two, the shop's rightful compression costs as much as the fault.
KNOWN_MISSES = {"stat": 2, "refresh": 2}


def findings(*arguments):
    return report("rank", *arguments, "--limit", 1000)["paths"]


@pytest.mark.cpus(1)
class TestShop(LiveTest):
    @classmethod
    def record_shop(cls, fault):
        return cls.record("--", BUILD / "eval/shop", fault, SHOP_SECONDS)[0]

    @classmethod
    def setup_class(cls):
        run(BUILD / "eval/shop", "healthy", 0)  # A guest's first reading of a file is slow.
        cls.healthy = cls.record_shop("healthy")

    @pytest.mark.parametrize("fault, cause, options", SHOP, ids=[case[0] for case in SHOP])
    def test_the_cause_comes_first(self, fault, cause, options):
        path = self.record_shop(fault)
        rank, frames_off = find_cause(findings(path, *options), cause)
        assert rank and rank <= KNOWN_MISSES.get(fault, 1)
        assert frames_off == 0
        assert find_cause(findings(path, "--baseline", self.healthy), cause)[0] == 1

    def test_a_healthy_run_has_no_slow_call(self):
        assert findings(self.healthy, "--slow") == []
