"""Pushing: the real pusher, over histories written here, against a stand-in for Pyroscope."""
import base64
import json
import re
import socket
import ssl
import threading
import time
from collections import Counter

import pytest

from support.common import BUILD, MS, OUT, ROOT, SECOND, Case, instant_ns, run
from support.pushing import BLOCKED, DAY, MINUTE, RUNNABLE, SETTLE, SPAWN, WINDOW, PushTest, sample
from support.pyroscope import PATH, Pprof, Pyroscope, failure, require, totals


class TestContent(PushTest):
    def test_types_labels_and_headers(self):
        (self.folder / "auth").write_text("Basic 42:pass: wörd\r\n")
        self.server.url += "/"
        pusher = self.pusher("--push-tenant", "team-a", "--push-auth-file", self.folder / "auth",
                             "--push-labels", "region=eu, role=a=b",
                             "--push-metrics", "cpu,offcpu,wall,syscall,spawn")
        odd = 'a"b\\\n{é}'
        until = self.store(pusher, [
            *[sample(self.start + i, odd, "main", "work") for i in range(9)],
            sample(self.start, odd, "main", "read", kind=BLOCKED, weight=SECOND, syscall="read"),
            sample(self.start, odd, "main", "loop", kind=BLOCKED, weight=7, syscall="epoll_wait"),
            sample(self.start, odd, "main", "work", kind=RUNNABLE, weight=5),
            sample(self.start, odd, "main", "fork", kind=SPAWN, weight=1)])
        self.store(pusher, length=SETTLE)
        status = self.push(pusher, until)

        (_, path, headers, _), *others = self.server.requests
        assert len(others) == 4
        assert path == PATH
        assert ([headers[name] for name in ("Content-Type", "X-Scope-OrgID")] ==
                ["application/proto", "team-a"])
        assert (headers["Authorization"] ==
                "Basic " + base64.b64encode("42:pass: wörd".encode()).decode())
        by_type = {}
        for profile in self.server.profiles:
            by_type[profile.type_id(profile.labels.pop("__name__"))] = sorted(profile.samples)
            assert profile.labels == {"service_name": odd, "host": socket.gethostname(),
                                      "region": "eu", "role": "a=b"}
            assert (profile.time_ns, profile.duration_ns) == (self.start, WINDOW)
            assert len(profile.types) == 1
        loop = ("main", "loop"), 7, {"state": "blocked", "idle": "true"}
        read = ("main", "read"), SECOND, {"state": "blocked", "idle": "false"}
        queue = ("main", "work"), 5, {"state": "runnable", "idle": "false"}
        work = ("main", "work"), 180 * MS, {"state": "running", "idle": "false"}
        assert by_type == {
            "process_cpu:cpu:nanoseconds:cpu:nanoseconds": [work],
            "offcpu:offcpu:nanoseconds:offcpu:nanoseconds": [loop, read, queue],
            "wall:wall:nanoseconds:wall:nanoseconds": [loop, read, queue, work],
            "syscall:syscall:nanoseconds:syscall:nanoseconds": [
                (*loop[:2], {**loop[2], "syscall": "epoll_wait"}),
                (*read[:2], {**read[2], "syscall": "read"})],
            "spawn:spawn:count:spawn:count": [(("main", "fork"), 1, {"idle": "false"})]}
        assert (status["sent"], status["last_problem"], pusher.log()) == (5, None, "")

    def test_large_profiles_are_split_and_paced(self):
        pusher = self.pusher()
        many = [sample(self.start, "many", f"f{i % 130}", f"g{i // 130}") for i in range(16900)]
        long = [sample(self.start, "long", "main", f"{i:08000}") for i in range(290)]
        until = self.store(pusher, many + long)
        self.store(pusher, length=SETTLE)
        self.push(pusher, until)
        self.assert_each_once()
        assert self.server.refusals == []
        assert (Counter(p.labels["service_name"] for p in self.server.profiles) ==
                {"many": 2, "long": 4})

    def test_stacks_that_are_too_large_keep_their_leaf_end(self):
        pusher = self.pusher()
        deep, wide = [f"f{i}" for i in range(1500)], [f"{i:08000}" for i in range(130)]
        until = self.store(pusher, [sample(self.start, "deep", *deep),
                                    sample(self.start, "wide", *wide)])
        self.store(pusher, length=SETTLE)
        self.push(pusher, until)
        assert totals(self.server.profiles) == {
            ("process_cpu", "deep", ("[truncated]", *deep[-999:])): 20 * MS,
            ("process_cpu", "wide", ("[truncated]", *wide[-124:])): 20 * MS}

    def test_series_stay_bounded_across_windows_and_restarts(self):
        for names in ("abcdefg", "hijklmg"):
            pusher = self.pusher("--push-services", 3)
            until = self.store(pusher, [sample(self.end, name, "main", weight=2 ** i)
                                        for i, name in enumerate(names)])
            self.store(pusher, length=2 * WINDOW)
            self.push(pusher, until)
        assert ({key[1]: value for key, value in totals(self.server.profiles).items()} ==
                {"g": 128, "f": 32, "e": 16, "[other]": 15 + 63})

    def test_what_other_hosts_sent_is_not_passed_on(self):
        pusher = self.pusher()
        self.work(pusher, 9, ["remote"])
        pusher.stop()
        self.edit_history("UPDATE segments SET sent = 1")
        self.truth.clear()
        self.end = self.start
        pusher = self.pusher()
        until = self.work(pusher, 2)
        assert instant_ns(self.push(pusher, until)["until"]) == until
        self.assert_each_once()

    def test_a_wait_that_is_stored_late_is_not_missed(self):
        pusher = self.pusher()
        first = self.store(pusher, [sample(self.start, "web", "main")])
        second = self.store(pusher)
        self.store(pusher)
        pusher.tell("start")
        pusher.reach(first)
        time.sleep(0.3)  # Time enough to go on to the second window, which it must not yet.
        self.store(pusher, [sample(second - SECOND, "web", "nap", kind=BLOCKED,
                                   weight=17 * SECOND)])
        self.store(pusher, length=2 * WINDOW)
        pusher.reach(second + 2 * WINDOW)
        self.assert_each_once()


class TestOutages(PushTest):
    def test_catches_up_when_the_server_comes_back(self):
        self.server = self.serve(listening=False)
        pusher = self.pusher()
        until = self.work(pusher, 40)
        pusher.tell("start")
        status = pusher.wait(lambda status: status["failed_requests"] >= 2)
        assert (status["failing"], status["sent"], status["unconfirmed"]) == (True, 0, 0)
        assert "--push-url" in status["last_problem"]
        self.server.listen()
        status = pusher.reach(until)
        assert (status["failing"], status["sent"], status["skipped_ns"]) == (False, 80, 0)
        self.assert_each_once()
        assert len(pusher.log().splitlines()) == 1

    def test_backs_off_and_heeds_retry_after(self):
        answers = [failure(429, "resource_exhausted", "later", Retry_After=1),
                   failure(503, "unavailable", "later"), failure(503, "unavailable", "later")]
        self.server.behave = lambda body: answers.pop(0) if answers else self.server.take(body)
        pusher = self.pusher()
        self.push(pusher, self.work(pusher, 1))
        times = [request[0] for request in self.server.requests[:4]]
        for before, after, least in zip(times[:-1], times[1:], (1, 0.5, 1), strict=True):
            assert after - before >= least
        self.assert_each_once()

    def test_answers_of_something_else_lose_nothing(self):
        for answer in [(200, {"Content-Type": "text/html"}, b"log in"), (400, {}, b"not HTTPS"),
                       (307, {"Location": "/elsewhere"}, b""), (404, {}, b"x" * (2 << 20))]:
            self.server.behave = lambda body: answer
            pusher = self.pusher()
            until = self.work(pusher, 1)
            pusher.tell("start")
            status = pusher.wait(lambda status: status["failing"])
            assert (status["sent"], status["refused"]) == (0, 0)
            assert "--push-url" in status["last_problem"]
            pusher.stop()
        self.server.behave = self.server.take
        self.push(self.pusher(), until)
        self.assert_each_once()
        assert {request[1] for request in self.server.requests} == {PATH}

    def test_only_what_failed_is_sent_again_even_after_a_crash(self):
        self.server.judge = lambda profile: require(profile.labels["service_name"] != "web",
                                                    "push rate limit", "resource_exhausted")
        pusher = self.pusher()
        until = self.work(pusher, 2, ("web", "db", "cache"))
        pusher.tell("start")
        assert pusher.wait(lambda status: status["failing"])["sent"] == 2
        pusher.kill()
        self.server.judge = lambda profile: None
        assert self.push(self.pusher(), until)["sent"] == 4
        self.assert_each_once()

    def test_a_slow_server_gets_requests_side_by_side_and_each_has_its_own_fate(self):
        limited, active, most = {"s20", "s33"}, set(), [0]

        def judge(profile):
            name = profile.labels["service_name"]
            require(name not in ("s19", "s34"), "malformed")
            if name in limited:
                limited.remove(name)
                require(False, "push rate limit", "resource_exhausted")

        def take_slowly(body):
            active.add(body)
            most[0] = max(most[0], len(active))
            time.sleep(0.15)
            active.remove(body)
            return self.server.take(body)

        self.server.judge, self.server.behave = judge, take_slowly
        pusher = self.pusher()
        status = self.push(pusher, self.work(pusher, 1, [f"s{i:02}" for i in range(40)]))
        assert (status["sent"], status["refused"], status["unconfirmed"]) == (38, 2, 0)
        assert most[0] > 1
        self.truth = {key: ns for key, ns in self.truth.items() if key[1] not in ("s19", "s34")}
        self.assert_each_once()

    def test_a_request_whose_answer_is_lost_is_repeated_exactly(self):
        def lose_the_first(body):
            answer = self.server.take(body)
            return answer if len(self.server.requests) > 1 else None

        self.server.behave = lose_the_first
        pusher = self.pusher()
        status = self.push(pusher, self.work(pusher, 2))
        assert (status["sent"], status["unconfirmed"]) == (4, 1)
        assert self.server.requests[0][3] == self.server.requests[1][3]
        assert len({profile.id for profile in self.server.profiles}) == 4
        assert totals(self.server.compacted()) == self.truth

    def test_a_silent_server_holds_up_neither_storing_nor_stopping(self):
        release = threading.Event()
        self.add_cleanup(release.set)
        self.server.behave = lambda body: release.wait() and None
        pusher = self.pusher()
        self.work(pusher, 1)
        pusher.tell("start")
        pusher.wait(lambda status: self.server.requests)
        until = self.work(pusher, 1)
        assert pusher.tell("status")["failed_requests"] == 0
        pusher.stop()
        self.server.behave = self.server.take
        self.push(self.pusher(), until)
        assert self.server.requests[0][3] == self.server.requests[1][3]
        self.assert_each_once()

    def test_a_step_of_the_clock_repeats_and_skips_nothing(self):
        pusher = self.pusher()
        pusher.tell("start")
        for step in (0, 7 * MINUTE + 3 * SECOND, -11 * MINUTE):
            self.work(pusher, 2, step=step)
            pusher.wait(lambda status: status["sent"] >= len(self.truth))
        assert pusher.tell("status")["skipped_ns"] == 0
        self.assert_each_once()

    def test_a_clock_that_is_days_off_for_a_while_loses_nothing(self):
        """The server's clock is moved, as ours cannot be."""
        for days, words in (-3, "ahead of the server's"), (400, "behind the server's"):
            self.server.ahead = days * DAY // SECOND
            pusher = self.pusher()
            until = self.work(pusher, 2)
            pusher.tell("start")
            assert words in pusher.wait(lambda status: status["failing"])["last_problem"]
            self.server.ahead = 0
            status = pusher.reach(until)
            assert (status["sent"], status["refused"], status["skipped_ns"]) == (4, 0, 0)
            pusher.stop()
        self.assert_each_once()

    def test_a_start_with_the_clock_ahead_skips_and_repeats_nothing(self):
        """By the server's clock the first run is half an hour old, and ours is 3 days ahead."""
        self.server.ahead = -3 * DAY // SECOND
        self.start = self.end = self.start - 3 * DAY
        pusher = self.pusher()
        self.work(pusher, 2)
        pusher.stop()
        self.place_cursor(self.start)
        self.end += 4 * SECOND
        pusher = self.pusher()
        self.work(pusher, 2, step=3 * DAY)
        pusher.tell("start")
        status = pusher.wait(lambda status: status["failing"])
        assert (status["sent"], status["refused"], status["skipped_ns"]) == (4, 0, 0)
        self.work(pusher, 1)
        status = pusher.wait(lambda status: status["sent"] >= 10)
        assert (status["refused"], status["skipped_ns"]) == (0, 0)
        self.assert_each_once()


class TestLosses(PushTest):
    def test_refused_profiles_are_counted_and_hold_up_nothing(self):
        def judge(profile):
            name = profile.labels["service_name"]
            require(name != "bad", "someones-service is malformed")
            require(name != "new", "Maximum active series limit exceeded", "resource_exhausted")
            require(name != "paid", "limit of 1 GiB/day reached for usage group paid",
                    "resource_exhausted")
            require(name != "web" or len(self.server.refusals) > 3, "rate", "resource_exhausted")

        self.server.judge = judge
        pusher = self.pusher()
        status = self.push(pusher, self.work(pusher, 2, ("bad", "db", "new", "paid", "web")))
        assert (status["sent"], status["refused"]) == (4, 6)
        assert (totals(self.server.profiles) ==
                {key: ns for key, ns in self.truth.items() if key[1] in ("db", "web")})
        assert "someones-service is malformed" in pusher.log()
        assert "someones-service" not in str(status)

    def test_what_is_too_large_for_a_proxy_is_dropped_alone(self):
        self.server.behave = lambda body: (413, {}, b"") if b"large" in body else (
            self.server.take(body))
        pusher = self.pusher()
        status = self.push(pusher, self.work(pusher, 1, ("a", "large", "z")))
        assert (status["sent"], status["refused"]) == (2, 1)

    def test_what_is_too_old_is_counted_and_gaps_are_not(self):
        self.start = self.end = self.start - 180 * MINUTE
        pusher = self.pusher()
        self.work(pusher, 4)
        self.place_cursor(self.start + WINDOW)
        self.truth.clear()
        self.end = self.start + 200 * MINUTE
        status = self.push(pusher, self.work(pusher, 1))
        assert status["skipped_ns"] == 5 * WINDOW
        assert "only the last hour" in status["last_problem"]
        assert self.server.refusals == []
        self.assert_each_once()

    def test_what_history_has_dropped_is_counted(self):
        pusher = self.pusher()
        self.push(pusher, self.work(pusher, 1))
        pusher = self.pusher()
        until = self.work(pusher, 1)
        self.edit_history("DELETE FROM segments WHERE stream ="
                          " (SELECT stream FROM segments ORDER BY id LIMIT 1)")
        status = self.push(pusher, until)
        assert status["skipped_ns"] == 2 * WINDOW
        assert "--history-mb" in status["last_problem"]

    def test_a_damaged_chunk_is_counted_and_passed(self):
        pusher = self.pusher()
        until = self.work(pusher, 3, ["web"])
        pusher.stop()
        self.edit_history("UPDATE chunks SET data = x'00' WHERE id = 2")
        status = self.push(self.pusher(), until)
        assert (status["sent"], status["skipped_ns"]) == (2, WINDOW)
        assert "damaged" in status["last_problem"]

    def test_a_damaged_or_removed_cursor_repeats_and_skips_nothing(self):
        pusher = self.pusher()
        self.push(pusher, self.work(pusher, 1))
        path = self.folder / "push.json"
        for spoil in lambda: path.write_text('{"next_ns": 17'), path.unlink:
            spoil()
            pusher = self.pusher()
            status = self.push(pusher, self.work(pusher, 3))
            assert re.search("push.json is (damaged|missing)", status["last_problem"])
            assert status["skipped_ns"] == 0
        self.assert_each_once()

    def test_what_is_in_doubt_without_any_cursor_is_counted(self):
        pusher = self.pusher()
        until = self.work(pusher, 2)
        self.push(pusher, until)
        for name in "push.json", "push.log":
            (self.folder / name).write_bytes(bytes(4096))
        pusher = self.pusher()
        pusher.tell("start")
        status = pusher.wait(lambda status: status["skipped_ns"])
        assert "push.json is damaged" in status["last_problem"]
        assert status["skipped_ns"] == 2 * WINDOW
        pusher.reach(self.work(pusher, 1))
        self.assert_each_once()


class TestSettings(PushTest):
    def test_tls_and_a_token_that_is_replaced(self):
        key, certificate, auth = (self.folder / name for name in ("key", "certificate", "auth"))
        run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
            "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.server = self.serve(tls=tls)
        auth.write_text("Bearer old-secret\n")

        pusher = self.pusher("--push-auth-file", auth)
        until = self.work(pusher, 1)
        pusher.tell("start")
        status = pusher.wait(lambda status: status["failing"])
        assert "--push-ca-file" in status["last_problem"]
        pusher.stop()
        assert self.server.requests == []

        def check_token(body):
            token = self.server.requests[-1][2]["Authorization"]
            return self.server.take(body) if token == "Bearer new-secret" else failure(
                401, "unauthenticated", f"{token} has expired")

        self.server.behave = check_token
        pusher = self.pusher("--push-auth-file", auth, "--push-ca-file", certificate)
        pusher.tell("start")
        assert "401" in pusher.wait(lambda status: status["failing"])["last_problem"]
        auth.write_text("Bearer new-secret\n")
        assert "secret" not in str(pusher.reach(until)) + pusher.log()
        self.assert_each_once()

    def test_wrong_settings_name_the_remedy_and_no_secret(self):
        (self.folder / "bare").write_text("secret\n")
        (self.folder / "lines").write_text("Bearer secret\nX-More: 1\n")
        url = "--push-url", self.server.url
        for options, words in [
                (("--push-tenant", "a"), "add --push-url"),
                (("--push-url", "127.0.0.1:4040"), "http://HOST:4040"),
                (("--push-url", self.server.url.replace("//", "//me:secret@")), "--push-auth-file"),
                (("--push-url", self.server.url + "?key=secret"), "--push-auth-file"),
                ((*url, "--push-tenant", "a\nX-More: 1"), "150 letters"),
                ((*url, "--push-metrics", "cpu,heat"), "wall, cpu"),
                ((*url, "--push-labels", "a-b=c"), "NAME=VALUE"),
                ((*url, "--push-labels", "a=1,a=2"), "already"),
                ((*url, "--push-labels", "service_name=x"), "already"),
                ((*url, "--push-labels", "idle=x"), "already"),
                ((*url, "--push-labels", ",".join(f"l{i}=1" for i in range(17))), "at most 16"),
                ((*url, "--push-ca-file", self.folder / "bare"), "PEM"),
                ((*url, "--push-auth-file", self.folder / "bare"), "Bearer TOKEN"),
                ((*url, "--push-auth-file", self.folder / "lines"), "one line")]:
            done = run(BUILD / "tests/push", *options, self.folder, check=False)
            self.assert_refused(done, 2, words)
            assert "secret" not in done.stderr


@pytest.mark.reads("scraped", "pushed")
class TestLive(Case):
    """What live.test_fleet saved of a real daemon. Reading it in the guest would be slow."""

    def test_scrapes_are_valid_for_parca_and_alloy(self):
        for scraper in ("parca", "alloy"):
            for name in ("profile", "offcpu"):
                profile = Pprof((OUT / f"scraped/{scraper}-{name}").read_bytes())
                assert profile.duration_ns >= 2 * SECOND
                assert profile.time_ns > 0
                assert (("samples", "count") in profile.types) == (name == "profile")
                # The guest has no unit of the name that Alloy's configuration selects.
                assert bool(profile.samples) == (scraper == "parca")

    def test_pushed_profiles_are_what_the_daemon_serves(self):
        server = Pyroscope(listening=False)
        self.add_cleanup(server.close)
        for path in OUT.glob("pushed/request-*"):
            server.take(path.read_bytes(), path.stat().st_mtime)
        assert server.refusals == []
        for name, route in (("process_cpu", "profile"), ("offcpu", "offcpu")):
            served = Pprof((OUT / f"pushed/served-{route}").read_bytes())
            truth, pushed = Counter(), Counter()
            for stack, value, _ in served.samples:
                truth[stack] += value
            for profile in server.profiles:
                if (profile.labels["__name__"], profile.time_ns) == (name, served.time_ns):
                    for stack, value, _ in profile.samples:
                        pushed[stack] += value
            assert truth.total() > 0
            assert pushed == truth

    def test_promtool_passes_the_metrics(self):
        text = (OUT / "pushed/metrics").read_text()
        assert re.search(r"(?m)^dwell_push_sent_total [1-9]", text)
        run("promtool", "check", "metrics", input=text)

    def test_the_alert_fires_for_as_long_as_an_incident_lasts(self):
        run("promtool", "test", "rules", ROOT / "tests/daemon/push/alerts_test.yml")

    def test_the_dashboards_annotation_marks_the_chosen_services_incident(self):
        dashboard = json.loads((ROOT / "packaging/grafana/dashboard.json").read_text())
        annotation, = dashboard["annotations"]["list"]
        shop = 'dwell_incident_start_timestamp_seconds{instance="db1",service_name="shop"}'
        marked = [{"labels": shop, "value": 7}]
        cases = [{"expr": annotation["expr"].replace("$service", chosen), "eval_time": time,
                  "exp_samples": expected} for chosen, time, expected in (
                      (".*", "30s", []), (".*", "2m", marked), ("(a|shop)", "2m", marked),
                      ("a", "2m", []), (".*", "4m30s", []))]
        (path := self.scratch() / "test.yml").write_text(json.dumps({"tests": [{
            "interval": "15s", "input_series": [{"series": shop, "values": "_x4 7x11 stale"}],
            "promql_expr_test": cases}]}))
        run("promtool", "test", "rules", path)
        assert set(re.findall(r"{{(\w+)}}", json.dumps(annotation))) == {"instance", "service_name"}

    def test_promtool_passes_the_shipped_configuration(self):
        run("promtool", "check", "config", "--syntax-only", ROOT / "packaging/fleet/prometheus.yml")
