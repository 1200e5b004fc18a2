"""Recordings for the tests of the web UI, which run outside the guest."""
import pytest

from support.common import OUT, dwell, report, wait_until, workload
from support.live import LiveTest


class TestRecordings(LiveTest):
    @pytest.mark.saves("kiosk.dwell")
    def test_a_program_with_markup_in_its_names_is_saved(self):
        path = OUT / "kiosk.dwell"
        dwell("record", "-F", 199, "-o", path, "--", workload("kiosk"), "markup")
        assert '<b>clerk</b>&"' in report("labels", path)["labels"]["thread"]

    @pytest.mark.saves("deadlock.dwell")
    def test_a_deadlock_is_saved(self):
        path = OUT / "deadlock.dwell"
        process = self.start_ready(workload("deadlock"))

        def is_recorded():
            dwell("record", "-o", path, "--seconds", 1, "-p", process.pid)
            return report("stuck", path)["deadlocks"]

        wait_until(is_recorded, "the deadlock is in a recording")
