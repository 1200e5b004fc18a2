"""One daemon among its neighbours: Prometheus itself, the requests of Alloy and Parca as the
shipped configurations make them, and a stand-in for Pyroscope. test_push.py reads the
profiles that are saved here."""
import gzip
import json
import re
import time
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from support.common import OUT, ROOT, SECOND, STATES, free_port, instant_ns, run, wait_until
from support.live import LiveTest, as_user
from support.pyroscope import SUCCESS, Pyroscope, fields, one

CONFIGS = ROOT / "packaging/fleet"
SCRAPED, PUSHED = OUT / "scraped", OUT / "pushed"
ALICE, BOB = 4001, 4002
TOKEN = "a-token-for-scrapers-0123456789abcdef"
ODD_NAME = 'a"b\\c\nd'
STATE_NAMES = ("running", "runnable", "blocked")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class TestFleet(LiveTest):
    runs_servers = True

    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        cls.pyroscope = Pyroscope()
        cls.pyroscope.behave = lambda body: SUCCESS
        cls.add_class_cleanup(cls.pyroscope.close)
        (cls.folder / "tokens").touch(0o600)
        (cls.folder / "tokens").write_text(f"read {TOKEN}\n")
        cls.daemon = cls.serve("--token-file", cls.folder / "tokens", "--push-url",
                               cls.pyroscope.url, "--frequency", 19, "--budget", 20,
                               prefix=("env", "no_proxy=*"))
        cls.start_prometheus()
        for name, uid in (("alices", ALICE), (ODD_NAME, BOB)):
            run("cp", "/bin/sleep", cls.folder / name)
            cls.start(*as_user(uid), cls.folder / name, 1000)
        run("cp", "/bin/dash", cls.folder / "burst")
        cls.start(cls.folder / "burst", "-c", "while [ $((i += 1)) -lt 3000 ]; do :; done").wait()

    @classmethod
    def start_prometheus(cls):
        (cls.folder / "token").write_text(TOKEN)
        config = yaml.safe_load((CONFIGS / "prometheus.yml").read_text())
        job, = config["scrape_configs"]
        job.update(scrape_interval="3s",
                   static_configs=[{"targets": [cls.daemon.url.removeprefix("http://")]}])
        job["authorization"]["credentials_file"] = str(cls.folder / "token")
        (cls.folder / "prometheus.yml").write_text(json.dumps(config))
        cls.prometheus = f"127.0.0.1:{free_port()}"
        cls.server = cls.start("prometheus", "--config.file", cls.folder / "prometheus.yml",
                               "--storage.tsdb.path", cls.folder / "tsdb", "--log.level=error",
                               "--web.listen-address", cls.prometheus)

    def ask_prometheus(self, query, label):
        url = f"http://{self.prometheus}/api/v1/query?query={urllib.parse.quote(query)}"
        try:
            with DIRECT.open(url) as answer:
                rows = json.load(answer)["data"]["result"]
        except OSError:
            return {}
        return {row["metric"][label]: float(row["value"][1]) for row in rows}

    @pytest.mark.saves("scraped")
    def test_alloy_and_parca_are_answered(self):
        job, = yaml.safe_load((CONFIGS / "parca.yaml").read_text())["scrape_configs"]
        profiles = job["profiling_config"]["pprof_config"].values()
        parca = [profile["path"] + "?" for profile in profiles if profile["enabled"]]
        text = (CONFIGS / "scrape.alloy").read_text()
        selection = "=".join(re.search(r'params += {"(\w+)" = \["(\w+)"\]}', text).groups())
        alloy = [f"{path}?{selection}&" for path in re.findall(r'path += "(.*)"', text)]
        assert (len(parca), len(alloy)) == (2, 2)

        def scrape(path):
            return self.daemon.request(path + "seconds=2", Authorization=f"Bearer {TOKEN}")

        spinner = self.start("sh", "-c", "while :; do :; done")
        with ThreadPoolExecutor(4) as pool:
            responses = dict(zip(parca + alloy, pool.map(scrape, parca + alloy)))
        spinner.kill()
        SCRAPED.mkdir(exist_ok=True)
        for path, response in responses.items():
            assert ((response.status, response.headers["Content-Type"]) ==
                    (200, "application/octet-stream"))
            name = path.split("?")[0].split("/")[-1]
            scraper = "parca" if path in parca else "alloy"
            (SCRAPED / f"{scraper}-{name}").write_bytes(response.body)

    def test_another_user_gets_only_their_own_totals(self):
        self.daemon.now()
        text = run(*as_user(ALICE), "curl", "-sSf", self.daemon.url + "/metrics").stdout
        assert 'scope="own"' in text
        assert set(re.findall('service_name="(.*?)"', text)) - {"setpriv", "curl"} == {"alices"}

    def test_prometheus_has_the_exact_accounts(self):
        self.add_cleanup(self.server.kill)
        threads = self.daemon.api("threads?comm=burst")["threads"]
        truth = {name: sum(thread[state] for thread in threads) / SECOND
                 for name, state in zip(STATE_NAMES, STATES)}
        assert truth["running"] > 0
        # Its last scrape may be from before the burst was stored.
        asked = time.time()
        wait_until(lambda: self.ask_prometheus(f"timestamp(dwell_info) > {asked}", "job"),
                   "Prometheus has scraped again", 180)
        assert self.ask_prometheus('dwell_service_seconds_total{service_name="burst"}',
                                   "state") == truth
        names = self.ask_prometheus('dwell_service_seconds_total{state="blocked"}', "service_name")
        assert {ODD_NAME, "alices", "[kernel]", "dwell"} <= set(names)
        assert self.ask_prometheus("dwell_lost_total", "cause")["store_failed"] == 0
        assert self.ask_prometheus("dwell_cpu_seconds_total", "job")["dwell"] > 0

    @pytest.mark.saves("pushed")
    def test_windows_are_pushed(self):
        def starts(name):
            bodies = [body for *_, body in self.pyroscope.requests if name in body]
            samples = [fields(fields(fields(body)[1][0])[2][0]) for body in bodies]
            return {one(fields(gzip.decompress(one(sample, 1))), 9) // SECOND for sample in samples}

        # The first window can be too short to have both.
        start = min(wait_until(lambda: starts(b"process_cpu") & starts(b"offcpu"),
                               "a window is being pushed"))
        wait_until(lambda: instant_ns(self.daemon.api("status")["push"]["until"]) > start * SECOND,
                   "all of it is")
        status = self.daemon.api("status")["push"]
        assert (status["refused"], status["skipped_ns"]) == (0, 0)
        PUSHED.mkdir(exist_ok=True)
        for i, body in enumerate({request[3] for request in self.pyroscope.requests[:]}):
            (PUSHED / f"request-{i}").write_bytes(body)
        for route in ("profile", "offcpu"):
            (PUSHED / f"served-{route}").write_bytes(
                self.daemon.get(f"/debug/pprof/{route}?since={start}&until={start + 15}"))
        (PUSHED / "metrics").write_bytes(self.daemon.get("/metrics"))
