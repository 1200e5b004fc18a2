"""The latency of a pool's jobs, when few of the waits between them get a stack."""
import pytest
from pytest import approx

from support.common import MS, functions, workload
from support.live import LiveTest


@pytest.mark.cpus(1)
class TestPool(LiveTest):
    def test_jobs_stay_apart_and_the_one_stall_is_found(self):
        daemon = self.serve()
        desk = self.start_ready(workload("desk"))
        since = daemon.now()
        self.go(desk)
        total_ns = int(desk.stdout.read())
        query = f"pid={desk.pid}&since={since}"

        job = next(node for node in daemon.api(f"tree?limit=1000&{query}")["nodes"]
                   if node["function"] == "do_job")
        assert job["total_ns"]["conservative"] <= total_ns
        # One job in ten gets a sample: 50, with a standard deviation of 7.
        assert job["runs"] > 20
        first = daemon.api(f"rank?slow&{query}")["paths"][0]
        assert "retry" in functions(first["frames"])
        assert first["blocked_ns"] == approx(200 * MS, abs=5 * MS)
