"""Under too much load, time is still all there, and the answer says what it lacks."""
import signal
import time

import pytest
from pytest import approx

from support.common import MS, SECOND, STATES, functions, read_until, wait_until, workload
from support.live import LiveTest


class TestOverload(LiveTest):
    @pytest.mark.each_kernel
    def test_what_a_paused_daemon_loses_is_counted_and_keeps_its_time(self):
        daemon = self.serve("--buffer-mb", 1)
        process = self.start_ready(workload("account"), 4)
        since = daemon.now()
        daemon.process.send_signal(signal.SIGSTOP)
        self.go(process)
        read_until(process.stdout, "work_third")
        daemon.process.send_signal(signal.SIGCONT)
        read_until(process.stdout, "ready")
        query = f"pid={process.pid}&since={since}&until={daemon.now()}"

        answer = daemon.api("threads?" + query)
        assert answer["quality"]["lost"]["ring_full"] > 100
        assert "--buffer-mb" in " ".join(answer["quality"]["notes"])
        assert answer["quality"]["complete_stacks"] < 0.9
        exact = sum(thread[state] for thread in answer["threads"] for state in STATES)
        stacks = daemon.folded(query)
        assert stacks.through("[lost]").total() > 5 * SECOND
        assert stacks.total() == approx(exact, abs=0.02 * exact)
        assert "ring_full" in str(daemon.request("/debug/pprof/wall?" + query).headers)
        assert daemon.api("status")["losses"]["ring_full"] > 100

    def test_a_ticking_pool_is_sampled_coarsely_and_hides_no_lock(self):
        daemon = self.serve("--budget", 100)
        pool = self.start_ready(workload("pool"))

        def settled():
            answer = daemon.api(f"rank?pid={pool.pid}&seconds=3")
            return answer["quality"]["wait_threshold_ns"] < 50 * MS and answer

        answer = wait_until(settled, "the pool's waits have their own budget")
        first = answer["paths"][0]
        assert "update_table" in functions(first["frames"])
        assert first["blocked_ns"] > 2 * SECOND
        assert not any(path["blocked_ns"] for path in answer["paths"]
                       if "wait_for_jobs" in functions(path["frames"]))

        time.sleep(8)  # Until the pool's waits of that time have all ended.
        window = answer["window"]
        query = f"pid={pool.pid}&since={window['start']}&until={window['end']}"
        shown = daemon.api("rank?idle&" + query)
        assert "wait_for_jobs" in functions(shown["paths"][0]["frames"])
        assert "were sampled" in " ".join(shown["quality"]["notes"])
        exact = sum(thread["blocked_ns"] for thread in daemon.api("threads?" + query)["threads"])
        assert (shown["states"]["blocked_ns"] ==
                approx(exact, abs=4 * shown["paths"][0]["error"] / 1.96))
        plain = daemon.api("rank?" + query)
        assert (plain["quality"]["idle_hidden_ns"] ==
                sum(shown["states"].values()) - sum(plain["states"].values()))
