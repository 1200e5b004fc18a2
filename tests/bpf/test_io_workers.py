"""The threads that the kernel adds to a process."""
import os

import pytest
from pytest import approx

from support.common import MS, folded, report, workload
from support.live import LiveTest, losses


class TestRings(LiveTest):
    def check(self, answer, cpu, blocked, cpu_ns):
        """blocked is a tree."""
        assert losses(answer) == {}
        threads = answer["threads"]
        assert sum(thread["cpu_ns"] for thread in threads) == approx(cpu_ns, abs=0.1 * cpu_ns)
        is_old = os.uname().release.startswith("6.1.")
        worker = "io_wqe_worker_[k]" if is_old else "io_wq_worker_[k]"
        for name, function in (("iou-wrk", worker), ("iou-sqp", "io_sq_thread_[k]")):
            assert any(thread["thread"].startswith(name) for thread in threads), name
            assert cpu.through(function).total() > 0, name
            for stack in cpu.through(function):
                assert [frame for frame in stack[1:] if not frame.endswith("_[k]")] == []
        assert "fifo_open" in [node["function"] for node in blocked["nodes"]]
        # The worker is parked for all of the last 900 ms.
        assert blocked["quality"]["idle_hidden_ns"] > 850 * MS

    @pytest.mark.each_kernel
    def test_recorded(self):
        path, done = self.record("-F", 99, "--", workload("rings"), self.scratch() / "fifo",
                                 input="\n")
        self.check(report("threads", path), folded(path, "--metric", "cpu"),
                   report("tree", path, "--metric", "blocked"), int(done.stdout.split()[-1]))

    def test_in_the_daemon(self):
        daemon = self.serve("-F", 99)
        since = daemon.now()
        process = self.start(workload("rings"), self.scratch() / "fifo")
        cpu_ns = int(process.communicate("\n")[0].split()[-1])
        query = f"pid={process.pid}&since={since}&until={daemon.now()}"
        self.check(daemon.api("threads?" + query), daemon.folded(query + "&metric=cpu"),
                   daemon.api("tree?metric=blocked&" + query), cpu_ns)
        assert b'service_name="rings"' in daemon.get("/metrics")
