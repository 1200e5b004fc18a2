"""The daemon's routes, and who may see what."""
import gzip
import json
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from support.common import DWELL, SECOND, dwell, free_port, length_ns, run, wait_until
from support.live import LiveTest, as_user, list_bpf
from support.routes import PROFILES, REPORTS

ALICE, BOB = 4001, 4002


class TestRoutes(LiveTest):
    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        (cls.folder / "conf").write_text("allow_host = grafana.test  # a comment\r\n")
        cls.socket = cls.folder / "socket"
        cls.daemon = cls.serve("--listen", f"unix:{cls.socket}", "--listen", "[::1]:0",
                               "--config", cls.folder / "conf")
        for name, uid in (("alices-secret", ALICE), ("bobs-secret", BOB)):
            run("cp", "/bin/sleep", cls.folder / name)
            cls.start(*as_user(uid), cls.folder / name, 1000)
        # Like a setuid program: Alice started it, but it holds root's rights.
        run("cp", "/bin/sleep", cls.folder / "setuid-secret")
        cls.start("setpriv", f"--ruid={ALICE}", cls.folder / "setuid-secret", 1000)
        run("cp", "/bin/sleep", cls.folder / "setgid-secret")
        cls.start("setpriv", f"--reuid={ALICE}", f"--rgid={ALICE}", "--egid=42", "--clear-groups",
                  cls.folder / "setgid-secret", 1000)
        with open("/etc/group", "a") as file:
            file.write("dwell:x:4999:daemon\n")
        time.sleep(1.5)

    def fetch_as(self, prefix, paths, *options, url=None):
        """The bodies of several routes, one after the other."""
        files = [self.folder / f"{time.monotonic_ns()}-{i}" for i in range(len(paths))]
        targets = [word for file, path in zip(files, paths)
                   for word in ("-o", file, (url or self.daemon.url) + path)]
        run(*prefix, "curl", "-sS", "--fail", "--fail-early", "-g", *options, *targets)
        bodies = [file.read_bytes() for file in files]
        return [gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body for body in bodies]

    def assert_error(self, response, status, code, words):
        error = json.loads(response.body)["error"]
        assert (response.status, error["code"]) == (status, code)
        assert words in error["message"]

    def test_another_user_sees_only_their_own_on_every_route(self):
        paths = [f"/api/v1/{name}?idle" for name in REPORTS]
        paths += [f"/debug/pprof/{name}?since=5m" for name in PROFILES]
        bodies = self.fetch_as(as_user(ALICE), paths)
        for path, body in zip(paths, bodies):
            for name in (b"bobs-secret", b"setuid-", b"setgid-", b"python3", b"kthreadd"):
                assert name not in body, path
            assert b"Only your own processes" in body, path
        assert b"alices-secret" in bodies[0]
        assert {json.loads(body)["scope"] for body in bodies[:len(REPORTS)]} == {"own"}

    def test_each_kind_of_connection_knows_its_user(self):
        def names(uid, *options, url=None):
            body, = self.fetch_as(as_user(uid), ["/api/v1/labels"], *options, url=url)
            return {name for name in json.loads(body)["labels"]["comm"] if "secret" in name}

        everyone = {"alices-secret", "bobs-secret", "setuid-secret", "setgid-secret"}
        for has_diag in (True, False):
            if not has_diag:
                run("rmmod", "tcp_diag")
            assert names(BOB) == {"bobs-secret"}
            assert names(BOB, url=self.daemon.urls[2]) == {"bobs-secret"}
            assert names(0) == everyone
        assert names(BOB, "--unix-socket", self.socket, url="http://x") == {"bobs-secret"}

    def test_the_dwell_group_sees_everything(self):
        by_database, = self.fetch_as(as_user(1), ["/api/v1/labels"])
        by_process, = self.fetch_as(as_user(BOB, 4999), ["/api/v1/labels"], "--unix-socket",
                                    self.socket, url="http://x")
        for body in (by_database, by_process):
            assert json.loads(body)["scope"] == "all"
            assert b"alices-secret" in body

    def relay(self, prefix):
        port = free_port()
        self.start(*prefix, "socat", f"TCP-LISTEN:{port},fork", "TCP:" + self.daemon.url[7:])
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: not run("curl", url + "/healthz", check=False).returncode, "it listens")
        return url

    def test_a_relay_lends_its_rights_only_if_its_user_is_in_the_group(self):
        url = self.relay([])
        refusal = run(*as_user(BOB), "curl", "-i", url + "/api/v1/labels").stdout
        assert re.search(r"(?s)^HTTP/1.1 401 .*run `dwell token` on this host", refusal)
        token = run(*as_user(BOB), "curl", self.daemon.url + "/api/v1/token").stdout
        body, = self.fetch_as(as_user(BOB), ["/api/v1/labels"], "-u",
                              "bob:" + json.loads(token)["token"], url=url)
        assert json.loads(body)["labels"]["comm"].count("bobs-secret") == 1
        assert b"alices-secret" not in body
        body, = self.fetch_as(as_user(BOB), ["/api/v1/labels"], url=self.relay(as_user(1)))
        assert b"alices-secret" in body

    def test_a_client_that_has_closed_its_side_is_not_taken_for_root(self):
        host, port = self.daemon.url.removeprefix("http://").split(":")
        with socket.create_connection((host, int(port))) as client:
            client.send(b"GET /api/v1/labels HTTP/1.0\r\n\r\n", socket.MSG_MORE)
            client.shutdown(socket.SHUT_WR)
            answer = client.makefile("rb").read()
        assert b" 403 " in answer.splitlines()[0]

    def test_host_and_origin_are_checked(self):
        path = "/api/v1/status"
        self.assert_error(self.daemon.request(path, Host="evil.test"), 403, "permission_denied",
                          "--allow-host")
        self.assert_error(self.daemon.request(path, Origin="http://evil.test"), 403,
                          "permission_denied", "Origin")
        assert self.daemon.request("/debug/pprof/wall", Host="evil.test").status == 403
        assert self.daemon.request(path, Host="grafana.test:7117").status == 200
        assert self.daemon.request(path, Origin=self.daemon.url).status == 200
        assert self.daemon.request("/healthz", Host="evil.test").status == 200

    def test_wrong_requests(self):
        request = self.daemon.request
        for query, words in [("metric=heat", "wall, cpu"), ("seconds=0", "from 0.1 to 3600"),
                             ("seconds=1&since=5m", "one or the other"), ("sinse=5m", "sinse"),
                             ("since=2200-01-01T00:00:00Z", "in the future"), ("pid=-1", "number"),
                             ("select=%7Bcomm%3D~%22(%22%7D", "regular expression"),
                             ("%ff=1", "such")]:
            self.assert_error(request("/api/v1/rank?" + query), 400, "invalid_argument", words)
        self.assert_error(request("/api/v1/nothing"), 404, "not_found", "/api/v1/nothing")
        self.assert_error(request("/api/v1/rank", "POST"), 405, "method_not_allowed", "GET")
        for path, status in (("heap", 404), ("profile?seconds=x", 400)):
            response = request("/debug/pprof/" + path)
            assert (response.status, response.headers["X-Go-Pprof"]) == (status, "1")
            assert response.headers["Content-Type"].startswith("text/plain")

    def test_an_empty_answer_says_why(self):
        for query, words in [("comm=absent", 'No thread matches {comm="absent"}'),
                             ("since=3h&until=2h", "Nothing was captured"),
                             ("comm=bobs-secret&metric=spawn", "no samples of the metric spawn")]:
            answer = self.daemon.api("rank?" + query)
            assert (answer["paths"], answer["quality"]["complete_stacks"]) == ([], None)
            assert words in answer["quality"]["notes"][0]

    def test_concurrent_requests_share_one_capture(self):
        def programs():
            return list_bpf("prog").count("loaded_at")

        before = programs()
        with ThreadPoolExecutor(6) as pool:
            # Longer than the limit on idle connections.
            answers = pool.map(self.daemon.api, ["threads?seconds=16&comm=bobs-secret"] * 6)
            time.sleep(2)
            assert programs() == before
        windows = [answer["window"] for answer in answers]
        assert min(map(length_ns, windows)) >= 16 * SECOND
        assert max(window["start"] for window in windows) < min(window["end"] for window in windows)

    def test_syscalls_are_counted_only_while_someone_asks(self):
        def hooked():
            return "sys_enter" in list_bpf("link")

        assert not hooked()
        row = self.daemon.api("syscalls?comm=bobs-secret&idle=1")["syscalls"][0]
        assert (row["name"], row["count"]) == ("clock_nanosleep", None)
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(self.daemon.api, f"syscalls?seconds=3&pid={os.getpid()}")
            wait_until(lambda: self.daemon.api("status")["features"]["syscall_counts"] == "on",
                       "syscalls are counted")
            for _ in range(1234):
                os.getpgrp()
        counts = {row["name"]: row["count"] for row in answer.result()["syscalls"]}
        assert counts["getpgrp"] == 1234
        assert not hooked()

        vanishing = self.start("curl", f"{self.daemon.url}/api/v1/syscalls?seconds=3000")
        wait_until(hooked, "the hooks are attached")
        vanishing.kill()
        wait_until(lambda: not hooked(), "the hooks are detached")

    def test_every_command_works_against_the_daemon(self):
        for name in REPORTS:
            text = dwell(name, "--comm", "bobs-secret", "--idle",
                         env={"DWELL_URL": f"unix:{self.socket}"}).stdout
            assert ("clock_nanosleep" if name == "syscalls" else
                    "nanosleep" if name == "top" else "bobs-secret") in text.split("\n", 1)[1]
        self.assert_refused(dwell("rank", self.daemon.url, "--since", "2200-01-01T00:00:00Z",
                                  check=False), 2, "in the future")

    def test_status(self):
        status = self.daemon.api("status")
        assert dwell("--version").stdout == f"dwell {status['version']}\n"
        assert status["history"]["start"] == status["started"]
        assert status["cost"]["cpu_ns"] > 0
        assert status["features"]["kernel_names"]
        assert "ring_full" in status["losses"]

    def test_no_kernel_address_leaves_the_daemon(self):
        path = self.folder / "wall.pb.gz"
        run(DWELL, "export", self.daemon.url, "--format", "pprof", "-o", path)
        raw = run("go", "tool", "pprof", "-raw", path).stdout
        assert "do_syscall_64" in raw
        # An offset in a file can begin like that too, but is shorter.
        assert re.findall(r".*0xffff[0-9a-f]{4}.*", raw) == []

    def test_the_workers_that_parse_binaries_have_no_privileges(self):
        pids = run("pgrep", "-P", self.daemon.process.pid, "-f", "worker (rules|names)").stdout
        assert len(pids.split()) == 2
        for pid in pids.split():
            with open(f"/proc/{pid}/status") as file:
                status = dict(line.rstrip("\n").split(":\t", 1) for line in file)
            assert ((status["Uid"].split(), int(status["CapPrm"], 16), status["Seccomp"]) ==
                    (["65534"] * 4, 0, "2"))
