"""Why threads wait: wakers, rivals, owners and the critical path."""
import json

import pytest

from support.common import MS, dwell, functions, report, run, wait_until, workload
from support.live import LiveTest, as_user, end

pytestmark = pytest.mark.each_kernel

ALICE = 4001


def path_through(answer, function):
    return next(path for path in answer["paths"] if function in functions(path["frames"]))


class TestCauses(LiveTest):
    @classmethod
    def setup_class(cls):
        # In a pid namespace, where a mutex holds another tid than we see.
        cls.start_ready("unshare", "--pid", "--kill-child", "--mount-proc", workload("deadlock"))
        cls.daemon = cls.serve()
        run(workload("causes"))
        cls.ranking = cls.daemon.api("rank?comm=causes")
        cls.all_waits = cls.daemon.api("rank?comm=causes&idle&limit=100")

    def assert_woken(self, waiter, kind, waker):
        path = path_through(self.all_waits, waiter)
        first = path["wakers"][0]
        assert (path["wait_kind"], first["process"]) == (kind, "causes"), path["wakers"]
        assert waker in functions(first["stack"][first["culprit"]:])
        assert first["share"] > 0.7, path["wakers"]

    def test_a_convoy_leads_to_the_holder_and_not_to_the_waiter_before(self):
        assert "take_orders" in functions(self.ranking["paths"][0]["frames"])
        self.assert_woken("take_orders", "lock", "reprice")
        assert "reprice" in functions(self.ranking["paths"][0]["chain"][-1]["frames"])

    def test_those_whom_a_timer_feeds_are_idle(self):
        shown = {name for path in self.ranking["paths"] if path["blocked_ns"] > 100 * MS
                 for name in functions(path["frames"])}
        assert shown & {"consume", "ask", "back_off"} == set()

    def test_a_pipe_and_a_socket_lead_to_the_writer(self):
        self.assert_woken("consume", "pipe", "produce")
        self.assert_woken("ask", "network", "answer")

    def test_a_timer_has_no_bystander_for_a_waker(self):
        path = path_through(self.all_waits, "back_off")
        assert (path["wait_kind"], path["wakers"][0]["interrupt"]) == ("sleep", True)
        # The exit ends its last sleep.
        for waker in path["wakers"][1:]:
            assert "do_group_exit" in functions(waker["stack"])

    def test_the_watermark_tells_back_to_back_requests_apart(self):
        frame = next(frame for frame in path_through(self.ranking, "handle_request")["frames"]
                     if frame["function"] == "handle_request")
        # A request that no tick hit is not seen, and a nap that is over at once is no switch.
        assert frame["runs"] in range(30, 41)

    def test_a_tick_as_a_thread_resumes_does_not_split_the_call(self):
        path, _ = self.record("-F", 499, "--off-cpu-threshold", "200us", "--",
                              workload("turns"), 60)
        runs = {node["function"]: node["runs"] for node in report("tree", path, "--idle")["nodes"]}
        assert (runs["rest_twice"], runs["rest_thrice"]) == (60, 60)

    def test_a_tick_while_a_waits_stack_is_copied_does_not_split_the_call(self):
        path, _ = self.record("-F", 499, "--off-cpu-threshold", "2ms", "--",
                              workload("pauses"), 200)
        runs = {node["function"]: node["runs"] for node in report("tree", path, "--idle")["nodes"]}
        assert runs["rest_deep"] == 200

    def test_a_runnable_thread_names_its_rival_to_those_who_may_see_it(self):
        hog = self.start("taskset", "-c", 0, "sha1sum", "/dev/zero")
        run(*as_user(ALICE), "taskset", "-c", 0, workload("burst"), 700)
        hog.kill()
        url = self.daemon.url + "/api/v1/rank?comm=burst&metric=runnable"
        rival = json.loads(run("curl", url).stdout)["paths"][0]["rivals"][0]
        assert rival["process"] == "sha1sum"
        own = run(*as_user(ALICE), "curl", url).stdout
        assert "rebuild_index" in own
        assert "sha1sum" not in own

    def test_a_thread_that_is_woken_and_gets_no_cpu_is_runnable_meanwhile(self):
        def on_one_cpu(priority, script):
            return self.start_ready("taskset", "-c", 1, "chrt", "-f", priority, "sh", "-c", script)

        sleeper = on_one_cpu(1, "echo ready; read line")
        wait_until(lambda: "S" in run("ps", "-o", "stat=", "-p", sleeper.pid).stdout, "it sleeps")
        hog = on_one_cpu(2, "echo ready; while :; do :; done")
        self.add_cleanup(end, hog)
        self.go(sleeper)
        self.daemon.now()
        thread, = self.daemon.api(f"threads?seconds=1&pid={sleeper.pid}")["threads"]
        assert (thread["cpu_ns"], thread["blocked_ns"]) == (0, 0)
        assert thread["runnable_ns"] > 900 * MS

    def test_stuck_names_owners_and_the_cycle(self):
        answer = wait_until(lambda: (found := self.daemon.api("stuck?comm=deadlock"))["deadlocks"]
                            and found, "the deadlock is seen")
        threads = {thread["thread"]: thread for thread in answer["threads"]}
        tids = {name: thread["tid"] for name, thread in threads.items()}
        assert {name: thread["owner_tid"] for name, thread in threads.items()} == {
            "pay": tids["refund"], "refund": tids["pay"], "audit": tids["pay"], "deadlock": None}
        assert list(map(set, answer["deadlocks"])) == [{tids["pay"], tids["refund"]}]
        assert ((threads["deadlock"]["wait_kind"], threads["deadlock"]["waiting_on"]) ==
                ("pipe", "fd 0"))
        assert threads["pay"]["at_least"]
        assert "pay" in functions(threads["pay"]["stack"])
        assert ": deadlock is in a deadlock in " in answer["verdict"]
        assert "Deadlock: thread" in dwell("stuck", self.daemon.url).stdout

    def test_the_critical_path_of_a_build(self):
        folder = self.scratch()
        (folder / "Makefile").write_text("app: a b; sleep 0.4\na: c; sleep 0.5\nb:; sleep 0.2\n"
                                         "c:; sleep 0.6\n")
        path, _ = self.record("-F", 199, "--", "make", "-sj3", cwd=folder)
        answer = report("threads", path, "--critical-path")
        sleeps = [thread for thread in answer["threads"] if thread["comm"] == "sleep"
                  and thread["critical_ns"] > 150 * MS]
        assert [thread["argv"][1] for thread in sleeps] == ["0.6", "0.5", "0.4"]
        make, = (thread for thread in answer["threads"] if thread["parent_id"] is None)
        assert answer["critical_ns"] == make["observed_ns"]

    def test_a_file_compares_with_the_daemon(self):
        path = self.scratch() / "before.dwell"
        dwell("export", self.daemon.url, "--format", "dwell", "--comm", "causes", "-o", path)
        assert report("rank", path)["paths"] == self.ranking["paths"]
        gate = ("diff", path, self.daemon.url, "--normalize", "none", "--fail-above", 5, "--select")
        assert report(*gate, '{comm="causes"}')["growth"] == 0
        assert dwell(*gate, '{comm=~"causes|deadlock"}', check=False).returncode == 3
        assert dwell(*gate, '{comm="absent"}', check=False).returncode == 1
        same = self.daemon.api("diff?comm=causes&baseline_select=comm%3D%22causes%22")
        assert (same["worse"], same["change"]["change"]) == ([], 0)
