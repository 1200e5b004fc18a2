"""Tokens, TLS and the limits on clients, through `dwell view`, which shares the daemon's server."""
import base64
import http.client
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

from common import DWELL, ROOT, TestCase, dwell, report, run
from routes import ADMIN, ADMIN_TOKEN, READ_TOKEN, READING, write_tokens

RECORDING = ROOT / "tests/data/format-1.dwell"
BEARER = {"Authorization": f"Bearer {READ_TOKEN}"}


def basic(text):
    return {"Authorization": "Basic " + base64.b64encode(text.encode()).decode()}


class Viewing(TestCase):
    @classmethod
    def view(cls, *options):
        process = subprocess.Popen([DWELL, "view", RECORDING, *map(str, options)], text=True,
                                   stderr=subprocess.PIPE)
        cls.addClassCleanup(cls.stop, process)
        urls = []
        while "showing" not in (line := process.stderr.readline()):
            assert "listening on" in line, line + process.stderr.read()
            urls.append(line.split()[-1])
        return urls

    @staticmethod
    def stop(process):
        process.terminate()
        log = process.communicate(timeout=60)[1]
        assert process.returncode == 0, log

    def connect(self):
        client = socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=60)
        self.addCleanup(client.close)
        return client

    def ask(self, method, path, headers, body=None):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        try:
            connection.request(method, path, body or (b"{}" if method == "POST" else None),
                               {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()


class Tokens(Viewing):
    @classmethod
    def setUpClass(cls):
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
                self.assertEqual(response.status, 401, (path, headers))
                self.assertIn(b"token", response.body)
                self.assertIn("Basic", response.headers["WWW-Authenticate"])
        self.assertEqual(self.ask("GET", "/healthz", {}).status, 200)

    def test_a_read_token_reads_everything_and_sends_nothing(self):
        for method, path in READING:
            for headers in (BEARER, basic("grafana:" + READ_TOKEN), basic(":" + ADMIN_TOKEN)):
                self.assertNotIn(self.ask(method, path, headers).status, (401, 403, 405, 500), path)
            self.assertEqual(self.ask(method, path, {**BEARER, "Origin": "http://x.test"}).status,
                             403, path)
        for method, path in ADMIN:
            response = self.ask(method, path, BEARER)
            self.assertEqual(response.status, 403)
            self.assertIn(b"needs an admin token", response.body)
        response = self.ask("POST", "/api/v1/chunks", basic(":" + ADMIN_TOKEN))
        self.assertIn(b"--accept", response.body)

    def test_tls(self):
        self.assertTrue(self.secure_url.startswith("https://"))
        arguments = ("rank", self.secure_url, "--token-file", self.read)
        self.assertEqual(report(*arguments, "--tls-ca", self.certificate),
                         report("rank", RECORDING))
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
                self.assertEqual(report("labels", self.url, "--token-file", path)["scope"], "all")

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
            self.assertNotIn("s3cret", done.stderr)


class Limits(Viewing):
    @classmethod
    def setUpClass(cls):
        cls.url, = cls.view()

    def test_a_large_body_is_refused_before_it_is_sent(self):
        for path, status in (("/querier.v1.QuerierService/Series", b"429"), ("/other", b"413")):
            client = self.connect()
            client.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n"
                           "Content-Length: 99999999999\r\n\r\n".encode())
            answer = client.makefile("rb").read()
            self.assertEqual(answer.split()[1], status)
            self.assertIn(b"larger than 65,536 bytes", answer)
        unstated = self.ask("POST", "/querier.v1.QuerierService/Series", {}, iter([bytes(70000)]))
        self.assertEqual(json.loads(unstated.body)["code"], "resource_exhausted")

    def test_a_costly_regular_expression_and_a_long_wait_are_refused(self):
        costly = quote('{cgroup=~"(.*)*(.*)*(.*)*[0-9]"}')
        for query, words in ((f"select={costly}", b"too many steps"), ("seconds=3601", b"to 3600")):
            response = self.ask("GET", "/api/v1/rank?" + query, {})
            self.assertEqual(response.status, 400)
            self.assertIn(words, response.body)

    def test_one_user_cannot_take_all_connections(self):
        held = [self.connect() for _ in range(256)]
        response = self.ask("GET", "/api/v1/status", {})
        self.assertEqual(response.status, 503)
        self.assertIn(b"256 connections", response.body)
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
        self.assertEqual({head.split()[1] for head, _ in answers}, {b"200"})
        self.assertEqual({body for _, body in answers}, {self.ask("GET", "/api/v1/top", {}).body})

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
            self.assertEqual(list(pool.map(drip, starts)), [True, True])
