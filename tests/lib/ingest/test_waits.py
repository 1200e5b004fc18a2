"""Waits across windows, and tables that overflow."""
import math
import time

from pytest import approx

from support.common import SECOND, STATES, folded, instant_ns, read_until, report, truths, workload
from support.live import LiveTest


class TestEdges(LiveTest):
    def test_open_waits_are_in_every_window_once_and_show_their_age(self):
        process = self.start_ready(workload("edges"))
        daemon = self.serve()
        edges = [daemon.now()]
        time.sleep(1)
        self.go(process)
        read_until(process.stdout, "ready")
        for _ in range(3):
            time.sleep(1)
            edges.append(daemon.now())

        def window(since, until):
            query = f"pid={process.pid}&since={since}&until={until}"
            threads = daemon.api("threads?" + query)["threads"]
            return ({thread["thread"]: thread for thread in threads},
                    daemon.folded(query + "&metric=blocked"))

        threads, stacks = window(edges[0], edges[3])
        parts = list(map(window, edges, edges[1:]))
        assert sum(part.total() for _, part in parts) == stacks.total()
        for name, thread in threads.items():
            lifetime = instant_ns(edges[3]) - max(instant_ns(edges[0]), instant_ns(thread["start"]))
            assert (sum(thread[state] for state in STATES) ==
                    approx(lifetime, abs=0.02 * lifetime)), name

        middle = instant_ns(edges[2]) - instant_ns(edges[1])
        assert parts[1][1].through("deadlock", "pthread_mutex_lock").total() == 2 * middle
        assert (parts[1][1].through("take_signal_on_alternate_stack", "doze_in_handler").total() ==
                middle)
        assert threads["signalled"]["at_least"]
        for name in ("left", "right"):
            ages = [part[name]["waiting_ns"] for part, _ in parts]
            assert (ages[1] - ages[0], threads[name]["at_least"]) == (middle, False)
        assert (parts[0][1].through("wake_in_the_window").total() ==
                approx(threads["waking"]["blocked_ns"], abs=0.05 * SECOND))
        assert threads["waking"]["blocked_ns"] > SECOND

    def test_what_full_tables_lose_is_counted_and_no_stack_is_invented(self):
        def calls(path):
            answer = report("syscalls", path)
            return (sum(row["count"] for row in answer["syscalls"]),
                    answer["quality"]["lost"]["syscall_table_full"])

        roomy, _ = self.record("-F", 49, "--", workload("variety"))
        small, done = self.record("--syscall-entries", 16, "--", workload("variety"))
        produced, none = calls(roomy)
        recorded, lost = calls(small)
        assert (recorded + lost, none) == (produced, 0)
        assert lost > 500

        stacks = folded(small, "--metric", "cpu")
        assert len(stacks.through("descend")) > 100
        for stack in stacks.through("descend"):
            ours = [name for name in stack if name in ("main", "descend", "left", "right")]
            assert (ours[0], set(ours[1::2])) == ("main", {"descend"}), stack
            assert len(ours) <= 2 * 17 + 2
        hot = truths(done.stdout)["hot"]["cpu_ns"]
        assert (stacks.through("main", "hot").total() ==
                approx(hot, abs=4 * math.sqrt(hot * SECOND / 997) + 0.02 * hot))
