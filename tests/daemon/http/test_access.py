"""Tokens, TLS and the limits on clients, through `dwell view`, which shares the daemon's server."""
import base64
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from support.common import dwell, report, run
from support.routes import ADMIN, ADMIN_TOKEN, READING, READ_TOKEN, write_tokens
from support.viewing import RECORDING, Viewing

BEARER = {"Authorization": f"Bearer {READ_TOKEN}"}


def basic(text):
    return {"Authorization": "Basic " + base64.b64encode(text.encode()).decode()}


class TestTokens(Viewing):
    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        cls.tokens, cls.read, _ = write_tokens(cls.folder)
        cls.certificate, cls.key = cls.make_certificate("ours")
        cls.url, cls.secure_url = cls.view(
            "--token-file", cls.tokens, "--require-token", "--listen", "http://127.0.0.1:0",
            "--listen", "127.0.0.1:0", "--tls-cert", cls.certificate, "--tls-key", cls.key)

    @classmethod
    def make_certificate(cls, name):
        files = cls.folder / f"{name}.crt", cls.folder / f"{name}.key"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=dwell", "-addext", "subjectAltName=IP:127.0.0.1",
            "-out", files[0], "-keyout", files[1])
        return files

    def test_every_route_but_healthz_needs_a_right_token(self):
        wrong = [{}, {"Authorization": f"Bearer {READ_TOKEN[:-1]}"}, basic(READ_TOKEN + ":"),
                 basic(READ_TOKEN), {"Authorization": "Basic %"}, {"Authorization": "Bearer"},
                 basic(f":{READ_TOKEN}\0"), {"Authorization": READ_TOKEN}]
        for method, path in READING + ADMIN + [("GET", "/nothing")]:
            for headers in wrong:
                response = self.ask(method, path, headers)
                assert response.status == 401, (path, headers)
                assert b"token" in response.body
                assert "Basic" in response.headers["WWW-Authenticate"]
        assert self.ask("GET", "/healthz", {}).status == 200

    def test_a_read_token_reads_everything_and_sends_nothing(self):
        for method, path in READING:
            for headers in (BEARER, basic("grafana:" + READ_TOKEN), basic(":" + ADMIN_TOKEN)):
                assert self.ask(method, path, headers).status not in (401, 403, 405, 500), path
            assert self.ask(method, path, {**BEARER, "Origin": "http://x.test"}).status == 403, path
        for method, path in ADMIN:
            response = self.ask(method, path, BEARER)
            assert response.status == 403
            assert b"needs an admin token" in response.body
        response = self.ask("POST", "/api/v1/chunks", basic(":" + ADMIN_TOKEN))
        assert b"--accept" in response.body

    def test_tls(self):
        assert self.secure_url.startswith("https://")
        arguments = ("rank", self.secure_url, "--token-file", self.read)
        assert report(*arguments, "--tls-ca", self.certificate) == report("rank", RECORDING)
        self.assert_refused(dwell(*arguments, check=False), 1, "cannot trust", "--tls-ca")
        self.assert_refused(dwell("rank", self.secure_url.replace("https", "http"), check=False), 1,
                            "http or https")
        self.assert_refused(dwell("rank", self.url, check=False), 1, "--token-file")
        run("curl", "--fail", "--cacert", self.certificate, "-u", ":" + READ_TOKEN,
            self.secure_url + "/api/v1/status")

    def test_a_token_file_as_people_save_it(self):
        path = self.folder / "saved"
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            for text in (f"{READ_TOKEN}\r\n", f"\r\n  read\t{READ_TOKEN}  # mine \r\n\r\n"):
                path.write_bytes(text.encode(encoding))
                assert report("labels", self.url, "--token-file", path)["scope"] == "all"

    def test_wrong_settings(self):
        def with_tokens(text):
            path = self.folder / f"bad-{time.monotonic_ns()}"
            path.write_text(text)
            return "--token-file", path

        other_key = self.make_certificate("other")[1]
        for options, status, words in [
                (("--listen", "0.0.0.0:0"), 2, "needs a token"),
                (("--listen", "[::]:0"), 2, "needs a token"),
                (("--listen", "https://127.0.0.1:0"), 2, "--tls-cert"),
                (("--require-token",), 2, "--token-file"),
                (("--tls-key", self.key), 2, "give both"),
                (("--tls-cert", self.certificate, "--tls-key", other_key), 1, "its own key"),
                (with_tokens("# none\n"), 2, "holds no token"),
                (with_tokens("admin\n"), 2, ":1: expected"),
                (with_tokens("\nwrite s3cret\n"), 2, ":2: expected"),
                (with_tokens("read s3cret\nadmin s3cret\n"), 2, "listed already")]:
            done = dwell("view", RECORDING, *options, check=False)
            self.assert_refused(done, status, words)
            assert "s3cret" not in done.stderr


class TestLimits(Viewing):
    @classmethod
    def setup_class(cls):
        cls.url, = cls.view()

    def test_a_large_body_is_refused_before_it_is_sent(self):
        for path, status in (("/querier.v1.QuerierService/Series", b"429"), ("/other", b"413")):
            client = self.connect()
            client.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n"
                           "Content-Length: 99999999999\r\n\r\n".encode())
            answer = client.makefile("rb").read()
            assert answer.split()[1] == status
            assert b"larger than 65,536 bytes" in answer
        unstated = self.ask("POST", "/querier.v1.QuerierService/Series", {}, iter([bytes(70000)]))
        assert json.loads(unstated.body)["code"] == "resource_exhausted"

    def test_a_costly_regular_expression_and_a_long_wait_are_refused(self):
        costly = quote('{cgroup=~"(.*)*(.*)*(.*)*[0-9]"}')
        for query, words in ((f"select={costly}", b"too many steps"), ("seconds=3601", b"to 3600")):
            response = self.ask("GET", "/api/v1/rank?" + query, {})
            assert response.status == 400
            assert words in response.body

    def test_one_user_cannot_take_all_connections(self):
        held = [self.connect() for _ in range(256)]
        response = self.ask("GET", "/api/v1/status", {})
        assert response.status == 503
        assert b"256 connections" in response.body
        for client in held:
            client.shutdown(socket.SHUT_WR)
            client.recv(1)
        while self.ask("GET", "/api/v1/status", {}).status == 503:
            time.sleep(0.1)

    def test_parallel_queries_wait_their_turn(self):
        clients = [self.connect() for _ in range(100)]
        for client in clients:
            client.sendall(b"GET /api/v1/top HTTP/1.0\r\n\r\n")
        answers = [client.makefile("rb").read().split(b"\r\n\r\n") for client in clients]
        assert {head.split()[1] for head, _ in answers} == {b"200"}
        assert {body for _, body in answers} == {self.ask("GET", "/api/v1/top", {}).body}

    @pytest.mark.slow
    def test_slow_clients_are_dropped(self):
        def drip(start):
            client = self.connect()
            client.sendall(start)
            try:
                for _ in range(120):
                    client.sendall(b"x")
                    time.sleep(0.5)
            except ConnectionError:
                return True
            return False

        starts = [b"GET /api/v1/rank HTTP/1.1\r\nX-Slow: ",
                  b"POST /other HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"]
        with ThreadPoolExecutor(len(starts)) as pool:
            assert list(pool.map(drip, starts)) == [True, True]
