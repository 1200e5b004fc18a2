"""Faults in which no thread waits, but goroutines or asyncio tasks do. Plain `rank` must name
each, and nothing when the same programs are at rest."""
import json
import socket
import sys
import time

import pytest

from eval.host import PROGRAMS, SOURCES, Host, mentions, stop_family
from support.common import BUILD, ROOT, free_port, report, run, wait_until

LANGUAGES = ROOT / "tests/workloads/languages"
# About ten looks, which in this slow guest are 0.7 s apart for Go and 2 s for Python. A look can
# fall into a lock's handover, and then finds no holder.
GO_SECONDS, PYTHON_SECONDS = 8, 20


def culprit(finding):
    return finding["frames"][finding["culprit"]]["function"]


class Tasks(Host):
    def gateway(self, *command):
        self.backend = self.store()
        return self.listen(*command[:2], "{port}", self.backend, *command[2:])

    def check(self, name, port, path, victim, *cause):
        load = self.load(port, path)
        seconds = PYTHON_SECONDS if self.server.args[0] == sys.executable else GO_SECONDS
        first = self.ask(name, seconds)["paths"][0]
        stop_family(load)
        assert (first["task"], culprit(first)) == (True, victim)
        assert set(cause) <= mentions(first)
        return first

    def check_rest(self, name, port):
        """With idle connections, once what came before has drained."""
        for _ in range(20):
            self.cleanups.enter_context(socket.create_connection(("127.0.0.1", port)))
        # What a look found counts until the next, and a slow guest's looks are seconds apart.
        wait_until(lambda: not self.daemon.api("rank?seconds=1")["task_total"], "it has drained")
        answer = self.ask(name, 3)
        assert (answer["task_total"], answer["all_clear"]) == (0, True), answer["verdict"]


class TestQuickTasks(Tasks):
    @pytest.mark.each_kernel
    def test_goroutines_that_await_a_backend(self):
        port = self.gateway(PROGRAMS / "gateway")
        first = self.check("go-tasks-backend", port, "backend", "main.askBackend", "slow")
        assert first["waiting_on"]["name"] == f"127.0.0.1:{self.backend}"

    @pytest.mark.saves("hosts/go-tasks-lock.dwell")
    def test_goroutines_that_queue_on_a_lock(self):
        port = self.listen(PROGRAMS / "gateway", "{port}")
        self.check("go-tasks-lock", port, "lock", "main.reserveStock", "main.writeLedger")
        self.check_rest("go-tasks-rest", port)

    def test_aiohttp_on_uvloop(self):
        port = self.gateway(sys.executable, SOURCES / "gateway.py", "uvloop")
        self.check("uvloop-lock", port, "lock", "reserve_stock", "write_ledger")
        self.check("uvloop-backend", port, "backend", "ask_backend", "slow")
        self.check_rest("uvloop-rest", port)


class TestTimes(Host):
    @classmethod
    def setup_class(cls):
        pass

    @pytest.mark.parametrize("command", [[BUILD / "field/languages/go-parked"],
                                         [sys.executable, LANGUAGES / "parked.py"]],
                             ids=["go", "asyncio"])
    def test_each_functions_waiting_is_that_of_its_own_clock(self, command):
        path, done = self.record("--", *command, "timed")
        truth = json.loads(done.stdout)
        totals = {row["function"]: row["total"]
                  for row in report("top", path, "--metric", "task", "--idle")["functions"]}
        # Each of 80 looks finds each of eight tasks in a function by chance. In a guest Python's
        # looks come less often and less evenly than Go's, so that program runs three times as long.
        whole, draws = sum(truth.values()), 8 * 80
        for name, ns in truth.items():
            deviation = (ns * (whole - ns) / draws) ** 0.5
            assert abs(totals[name] - ns) <= 4 * deviation + 0.02 * whole, name
        assert report("rank", path)["paths"][0]["task"]


@pytest.mark.long
class TestMoreTasks(Tasks):
    def test_a_pool_of_channels(self):
        port = self.listen(PROGRAMS / "gateway", "{port}")
        self.check("go-tasks-pool", port, "pool", "main.runQuery")

    def test_a_holder_that_runs(self):
        port = self.listen(PROGRAMS / "gateway", "{port}")
        self.check("go-tasks-hot", port, "hot-lock", "main.scoreInTurn", "main.scoreOffers")

    def test_a_holder_in_a_job_of_its_own(self):
        port = self.listen(PROGRAMS / "gateway", "{port}")
        run("curl", f"127.0.0.1:{port}/reload")
        self.check("go-tasks-job", port, "quote", "main.quote", "main.reloadPrices")

    def test_aiohttp(self):
        port = self.gateway(sys.executable, SOURCES / "gateway.py")
        self.check("aiohttp-lock", port, "lock", "reserve_stock", "write_ledger")
        self.check("aiohttp-backend", port, "backend", "ask_backend", "slow")
        self.check("aiohttp-gather", port, "gather", "fetch_rate")
        self.check_rest("aiohttp-rest", port)

    def test_caddy_before_a_slow_backend(self):
        port = self.listen("caddy", "reverse-proxy", "--from", ":{port}", "--to",
                           f"127.0.0.1:{self.store()}")
        self.load(port, "slow")
        first = self.ask("caddy-tasks")["paths"][0]
        assert (first["task"], first["process"]) == (True, "caddy")
        assert "slow" in mentions(first)

    def test_etcd_at_rest_with_a_watch(self):
        port = self.listen("etcd", "--listen-client-urls", "http://127.0.0.1:{port}",
                           "--advertise-client-urls", "http://127.0.0.1:{port}",
                           "--listen-peer-urls", f"http://127.0.0.1:{free_port()}")
        time.sleep(10)
        self.launch("curl", "-N", f"127.0.0.1:{port}/v3/watch", "-d",
                    '{"create_request": {"key": "YQ=="}}')
        self.check_rest("etcd-tasks-rest", port)
