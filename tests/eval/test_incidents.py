"""Faults that are switched on for a while, on a host that has been running. `dwell incidents` must
find each with its edges and its cause, and nothing else."""
import json
import random
import re
import signal
import sys
import time
import urllib.parse
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from eval.host import ANSWERS, PROGRAMS, SOURCES, Host, mentions, stop_family
from support.common import BUILD, OUT, ROOT, SECOND, dwell, instant_ns, read_until, report, run
from support.live import as_user

LEARNING_SECONDS, CALM_SECONDS, EDGE_SECONDS = 65, 25, 5
HELLO = "GET /hello HTTP/1.1\r\nHost: a\r\n\r\n"
LIMITED = Path("/sys/fs/cgroup/limited")


class Incidents(Host):
    def visit(self, port, request=HELLO, rate=10):
        self.launch(sys.executable, "-S", SOURCES / "visitor.py", port, request, rate)
        return port

    def named(self, name, program=sys.executable):
        """Without systemd, a service is known by its program's name."""
        (link := self.scratch() / name).symlink_to(program)
        return link

    def shop(self, *arguments, prefix=()):
        return self.listen(*prefix, self.named("store"), "-S", SOURCES / "store.py", "{port}",
                           "{folder}", *arguments)

    @contextmanager
    def only_meanwhile(self):
        """What is started within it ends with it."""
        lasting, self.cleanups = self.cleanups, ExitStack()
        try:
            with self.cleanups:
                yield
        finally:
            self.cleanups = lasting

    @contextmanager
    def fault(self, name, kinds, *cause):
        """The body switches it on. Its length comes from its name."""
        with self.only_meanwhile():
            yield
            start = time.time()
            time.sleep(random.Random(name).randint(5, 60))
        end = time.time()
        time.sleep(CALM_SECONDS)
        self.results[name] = self.result_of(name, start, end, kinds, cause)

    def result_of(self, name, start, end, kinds, cause):
        answer = self.daemon.api(f"incidents?since={int(start) - 10}")
        (ANSWERS / f"incident-{name}.json").write_text(json.dumps(answer))
        found = answer["incidents"]
        return ([each["cause"] for each in found] if len(found) != 1 else
                self.judge(found[0], start, end, kinds, cause))

    @staticmethod
    def judge(incident, start, end, kinds, cause):
        errors = [round(instant_ns(incident[edge]) / SECOND - truth, 1) if incident[edge] else 99
                  for edge, truth in (("start", start), ("end", end))]
        print(incident["kind"], errors, incident["cause"])
        is_right = (max(map(abs, errors)) <= EDGE_SECONDS and incident["kind"] in kinds.split("|")
                    and incident["paths"] and set(cause) <= mentions(incident["paths"][0]))
        return "found" if is_right else (incident["kind"], errors, incident["cause"])

    @pytest.fixture(autouse=True)
    def no_results_yet(self):
        self.results = {}

    def assert_all_found(self):
        assert {name: result for name, result in self.results.items() if result != "found"} == {}

    def switch(self, on, off):
        on()
        self.add_cleanup(off)


@pytest.mark.saves("incident.dwell")
class TestAnIncident(Incidents):
    def test_it_is_noticed_explained_and_kept_across_a_restart(self):
        state = self.scratch()
        self.daemon.process.kill()
        daemon = self.daemon = self.serve(state_dir=state)
        port = self.visit(self.nginx(f"proxy_pass http://127.0.0.1:{self.shop()};"))
        time.sleep(LEARNING_SECONDS)
        assert re.match(r"No incident: in .*, none of \d+ services was unlike its own past\.\n",
                        dwell("incidents", daemon.url).stdout)

        with self.only_meanwhile():
            self.load(port, "pool")
            start = time.time()
            read_until(daemon.process.stderr, "incident: store is unlike its past since")
            assert time.time() - start < 30
            metrics = daemon.get("/metrics").decode()
            time.sleep(5)
            assert daemon.api("incidents")["incidents"][0]["end"] is None
        end = time.time()
        read_until(daemon.process.stderr, "store is as usual again")
        time.sleep(5)
        assert 'dwell_incident_start_timestamp_seconds{service_name="store"} 1' in metrics
        assert b"\ndwell_services_in_incident 0\n" in daemon.get("/metrics")

        incident, = report("incidents", daemon.url)["incidents"]
        assert self.judge(incident, start, end, "slowdown", ["run_query"]) == "found"
        assert sorted(incident["services"]) == ["nginx", "store"]
        assert "This window holds an incident in " in dwell("rank", daemon.url).stdout
        assert json.loads(run(*as_user(4001), "curl", f"{daemon.url}/api/v1/incidents").stdout)[
            "incidents"] == []
        dwell("export", daemon.url, "--format", "dwell", "--since", "10m", "-o",
              OUT / "incident.dwell")
        daemon.process.terminate()
        assert daemon.process.wait() == 0

        (state / "history.dwell").unlink()
        later = self.serve(state_dir=state)
        kept, = later.api("incidents")["incidents"]
        assert (kept["start"], kept["cause"]) == (incident["start"], incident["cause"])
        query = urllib.parse.urlparse(kept["link"]).fragment
        assert "run_query" in mentions(later.api(f"rank?{query}")["paths"][0])


@pytest.mark.long
class TestFaults(Incidents):
    def test_a_threaded_service_behind_nginx(self):
        port = self.visit(self.nginx(f"proxy_pass http://127.0.0.1:{self.shop()};"))
        time.sleep(LEARNING_SECONDS)
        for path, cause in (("pool", "run_query"), ("semaphore", "resize_image"), ("slow", "slow"),
                            ("future", "render_invoice"), ("child", "sleep")):
            with self.fault(path, "slowdown", cause):
                self.load(port, path)
        with self.fault("load", "more load"):
            self.load(port, "hello", 2)
        self.assert_all_found()

    def test_redis(self):
        port = self.visit(self.listen(*self.cgroup(), "redis-server", "--port", "{port}", "--save",
                                      "", "--enable-debug-command", "yes"), "GET a\r\n", 100)
        server = self.server
        time.sleep(LEARNING_SECONDS)
        with self.fault("debug-sleep", "slowdown", "debugCommand"):
            self.repeat(f"redis-cli -p {port} debug sleep 1")
        with self.fault("script", "slowdown", "luaCallFunction"):
            self.repeat(f"redis-cli -p {port} eval 'for i = 1, 5000000 do end' 0")
        with self.fault("stop", "hang", "stopped"):
            self.switch(lambda: server.send_signal(signal.SIGSTOP),
                        lambda: server.send_signal(signal.SIGCONT))
        with self.fault("freeze", "hang", "frozen"):
            self.switch(lambda: (LIMITED / "cgroup.freeze").write_text("1"),
                        lambda: (LIMITED / "cgroup.freeze").write_text("0"))
        self.assert_all_found()

    def test_a_database_and_a_quota(self):
        env = self.postgres()
        app = self.listen(*self.cgroup(), "gunicorn", "-w", 2, "-b", "127.0.0.1:{port}", "--chdir",
                          SOURCES, "store:application", env=env)
        self.visit(self.nginx(f"proxy_pass http://127.0.0.1:{app};"),
                   HELLO.replace("hello", "reserve_stock"), 2)
        time.sleep(LEARNING_SECONDS)
        with self.fault("row-lock", "slowdown", "call_tax_api"):
            self.launch(sys.executable, SOURCES / "batch.py", env=env)
        with self.fault("quota", "cpu starvation", "cpu quota"):
            self.switch(lambda: (LIMITED / "cpu.max").write_text("1000 100000"),
                        lambda: (LIMITED / "cpu.max").write_text("max"))
        self.assert_all_found()

    def test_postgresql_scans(self):
        self.postgres()
        self.launch("sh", "-c", "while echo 'SELECT count(*) FROM generate_series(1, 2000);'; "
                    f"do sleep 0.1; done | {self.psql}")
        time.sleep(LEARNING_SECONDS)
        with self.fault("scan", "slowdown", "standard_ExecutorRun"):
            self.repeat(f"{self.psql} -c 'SELECT count(*) FROM generate_series(1, 200000)'", 0)
        self.assert_all_found()

    def test_goroutines_and_asyncio_tasks(self):
        go = self.visit(self.listen(PROGRAMS / "gateway", "{port}"))
        aiohttp = self.visit(self.listen(sys.executable, SOURCES / "gateway.py", "{port}"))
        time.sleep(LEARNING_SECONDS)
        with self.fault("go-lock", "slowdown", "main.writeLedger"):
            self.load(go, "lock")
        with self.fault("aiohttp-lock", "slowdown", "write_ledger"):
            self.load(aiohttp, "lock")
        self.assert_all_found()

    def test_go_node_and_a_deadlock(self):
        backend = self.visit(self.shop())
        go = self.visit(self.listen(PROGRAMS / "gateway", "{port}", backend), rate=30)
        node = self.visit(self.listen("node", SOURCES / "gateway.js", "{port}", backend))
        run("cc", "-O2", "-g", "-pthread", "-o", self.folder / "checkout", ROOT / "docs/checkout.c")
        checkout = self.launch(self.folder / "checkout")
        time.sleep(LEARNING_SECONDS)
        with self.fault("go-hot", "slowdown", "main.scoreOffers"):
            self.load(go, "hot", 1)
        with self.fault("node-backend", "slowdown", "slow"):
            self.load(node, "backend")
        with self.fault("node-child", "slowdown", "sleep"):
            self.load(node, "child")
        with self.fault("deadlock", "deadlock"):
            self.switch(lambda: checkout.send_signal(signal.SIGUSR1), lambda: stop_family(checkout))
        self.assert_all_found()

    def test_the_shops_faults_that_cost_less_than_its_rightful_work(self):
        shop = self.launch(BUILD / "eval/shop", "healthy", 1000, "stat", "healthy", "refresh",
                           "healthy")
        time.sleep(LEARNING_SECONDS)
        for name, cause in (("stat", "file_describe"), ("refresh", "sidebar_refresh")):
            with self.fault(name, "slowdown", cause):
                self.switch(*[lambda: shop.send_signal(signal.SIGUSR1)] * 2)
        self.assert_all_found()


@pytest.mark.long
class TestAHealthyHost(Incidents):
    def test_uneven_load_jobs_and_restarts_are_no_incident(self):
        start = int(time.time())
        self.visit(self.redis(), "GET a\r\n", 100)
        self.repeat("head -c 3000000 /dev/urandom | gzip | sha1sum", 45)
        for _ in range(4):
            with self.only_meanwhile():
                self.visit(self.nginx(f"proxy_pass http://127.0.0.1:{self.shop()};"))
                time.sleep(150)
        assert self.daemon.api(f"incidents?since={start}")["verdict"].startswith("No incident")
