"""Faults in Java, Node, Ruby and PHP. The first finding of plain `rank` must end in the function at
fault, and not in the framework's or the runtime's."""
import pytest

from eval.frameworks import Frameworks
from eval.host import ANSWERS
from eval.test_faults import Faults
from support.common import report


@pytest.mark.long
class TestFrameworks(Frameworks, Faults):
    @pytest.mark.parametrize("server, path, culprit", [
        ("tomcat", "monitor", "Orders.fetchRates"), ("express", "hot", "scoreOffers"),
        ("puma", "mutex", "Orders#fetch_rates"), ("php_fpm", "lock", "fetch_rates"),
        ("php_in_apache", "orders.php", "fetch_rates")])
    def test_in(self, server, path, culprit):
        self.load(getattr(self, server)(), path)
        finding = self.assert_cause(culprit)
        end = (finding["chain"] or [finding])[-1]
        assert end["frames"][end["culprit"]]["function"] == culprit

    def test_tomcat_waits_for_its_collector(self):
        self.load(self.tomcat(), "collect")
        finding = self.assert_cause("garbage collection", "thread_native_entry")
        assert finding["frames"][finding["culprit"]]["function"] == "Orders.tidyUp"
        assert "waits for a garbage collection" in report("rank", ANSWERS / f"{self.name}.dwell")[
            "verdict"]
