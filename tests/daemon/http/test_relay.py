"""Proxies and tunnels in front of `dwell view`, which shares the daemon's server."""
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from support.common import DWELL, dwell, free_port, run, wait_until
from support.viewing import RECORDING, Viewing

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
REQUEST = b"GET /api/v1/labels HTTP/1.0\r\nHost: localhost\r\n\r\n"
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen {listen}; location / {{ proxy_pass {upstream}; }} }}
}}"""
# Its command line gives nothing away, and it listens for nothing.
DIALLING_TUNNEL = """
import os, socket
far = socket.create_connection(("127.0.0.1", int(os.environ["FAR"])))
request = far.recv(999)
near = socket.create_connection(("127.0.0.1", int(os.environ["NEAR"])))
near.sendall(request)
far.sendall(near.makefile("rb").read())"""
FAR_END = f"""
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
tunnel = server.accept()[0]
tunnel.sendall({REQUEST})
sys.stdout.buffer.write(tunnel.makefile("rb").read())"""
needs_root = pytest.mark.skipif(os.geteuid(), reason="a second user takes root")


def is_listening(address):
    if isinstance(address, int):
        return run("ss", "-Hltn", f"sport = {address}").stdout
    return address.exists()


class TestRelays(Viewing):
    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        cls.socket = cls.folder / "dwell.sock"
        cls.url, _ = cls.view("--listen", "127.0.0.1:0", "--listen", cls.socket)
        cls.port = urlsplit(cls.url).port
        cls.token = dwell("token", cls.url).stdout.strip()

    def start(self, *command, **options):
        def end():
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

        process = subprocess.Popen(map(str, command), stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, start_new_session=True, **options)
        self.add_cleanup(end)
        return process

    def curl(self, address, *options, path="/api/v1/labels"):
        """The status and the JSON, from a port or a Unix socket."""
        target = ([f"http://127.0.0.1:{address}{path}"] if isinstance(address, int) else
                  ["--unix-socket", address, f"http://localhost{path}"])
        output = run("curl", "-sS", "-w", "%{http_code}", *options, *target).stdout
        body, status = output.split("\n")
        return int(status), json.loads(body)

    def assert_needs_token(self, address, with_token=True):
        wait_until(lambda: is_listening(address), "the relay listens")
        status, answer = self.curl(address)
        assert status == 401
        assert "run `dwell token " in answer["error"]["message"]
        if with_token:
            assert self.curl(address, path="/api/v1/token")[0] == 401
            status, answer = self.curl(address, "-u", "me:" + self.token)
            assert (status, answer["scope"]) == (200, "all")

    def ends(self):
        """Each way into a relay, with each way out of it."""
        for i, upstream in enumerate((self.port, self.socket)):
            yield free_port(), upstream
            yield self.scratch() / str(i), upstream

    def test_nginx(self):
        for front, back in self.ends():
            folder = self.scratch()
            (folder / "conf").write_text(NGINX.format(
                folder=folder,
                listen=f"127.0.0.1:{front}" if isinstance(front, int) else f"unix:{front}",
                upstream=self.url if back == self.port else f"http://unix:{back}"))
            self.start("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "conf")
            self.assert_needs_token(front)

    def test_socat_with_and_without_a_listener_left(self):
        for fork in (",fork", ""):
            for front, back in self.ends():
                self.start("socat", (f"TCP-LISTEN:{front},bind=127.0.0.1" if isinstance(front, int)
                                     else f"UNIX-LISTEN:{front}") + fork,
                           f"TCP:127.0.0.1:{back}" if back == self.port else f"UNIX:{back}")
                self.assert_needs_token(front, with_token=bool(fork))

    def test_a_relay_of_two_processes(self):
        listen = "TCP-LISTEN:$FRONT,bind=127.0.0.1"
        for script in (f"socat {listen} EXEC:'busybox nc 127.0.0.1 {self.port}'",
                       f"socat {listen} SYSTEM:'busybox nc 127.0.0.1 {self.port}; true'",
                       f"mkfifo back; socat {listen} - <back | socat - UNIX:{self.socket} >back"):
            front = free_port()
            self.start("sh", "-c", script, cwd=self.scratch(),
                       env={**os.environ, "FRONT": str(front)})
            self.assert_needs_token(front, with_token=False)

    def through_dialling_tunnel(self, far_user, tunnel):
        far = self.start(*far_user, "/usr/bin/python3", "-c", FAR_END)
        port = int(far.stdout.readline())
        self.start("sh", "-c", "exec " + tunnel, env={
            **os.environ, "FAR": str(port), "NEAR": str(self.port), "CODE": DIALLING_TUNNEL})
        return far.stdout.readline().split()[1]

    def test_a_tunnel_that_dials_out(self):
        assert self.through_dialling_tunnel(
            [], "socat TCP:127.0.0.1:$FAR TCP:127.0.0.1:$NEAR") == b"401"

    @needs_root
    def test_an_unknown_program_that_is_connected_to_another_user(self):
        assert self.through_dialling_tunnel(NOBODY, 'python3 -c "$CODE"') == b"401"

    def test_a_forwarding_header_is_enough(self):
        for header in ("Forwarded: for=192.0.2.1", "X-Forwarded-For: 192.0.2.1", "Via: 1.1 x"):
            assert self.curl(self.port, "-H", header)[0] == 401

    def test_clients_that_ask_for_themselves_need_no_token(self):
        # This process listens, and feeds their input, as sshd would.
        with socket.create_server(("127.0.0.1", 0)):
            for address in (self.url, f"localhost:{self.port}"):
                run("curl", "--fail", address, input="")
                run("go", "tool", "pprof", "-top", address, input="",
                    env={**os.environ, "PPROF_TMPDIR": str(self.folder)})
            run("curl", "--fail", "--unix-socket", self.socket, "http://x/metrics", input="")
            dwell("rank", f"unix:{self.socket}", input="")
            run(sys.executable, "-c", "import urllib.request as web, sys; "
                "web.urlopen('http://127.0.0.1:%s/metrics' % sys.stdin.read())",
                input=str(self.port))

    def test_a_users_token_is_good_only_as_it_is_and_only_for_reading(self):
        claim, signature = self.token.rsplit("-", 1)
        *prefix, uid, end = claim.split("-")
        other_url, = self.view()
        for token in (f"{claim}-{signature[::-1]}", claim, dwell("token", other_url).stdout.strip(),
                      "-".join((*prefix, str(int(uid) + 1), end, signature)),
                      "-".join((*prefix, uid, end + "0", signature))):
            status, answer = self.curl(self.port, "--oauth2-bearer", token)
            assert status == 401, token
            assert "dwell token" in answer["error"]["message"]
        bearer = ("--oauth2-bearer", self.token)
        assert self.curl(self.port, *bearer, path="/api/v1/token")[0] == 403
        assert self.curl(self.socket, *bearer, "-d", "", path="/api/v1/zoom")[0] == 403

    @needs_root
    def test_root_reads_another_users_viewer_but_not_through_a_relay(self):
        folder = self.scratch()
        for path in (DWELL, RECORDING):
            os.chmod(shutil.copy(path, folder), 0o755)
        viewer = self.start(*NOBODY, folder / DWELL.name, "view", folder / RECORDING.name,
                            stderr=subprocess.STDOUT)
        url = viewer.stdout.readline().split()[-1].decode()
        port, front = urlsplit(url).port, free_port()
        assert self.curl(port)[0] == 200
        self.token = dwell("token", url).stdout.strip()
        self.start("socat", f"TCP-LISTEN:{front},bind=127.0.0.1,fork", f"TCP:127.0.0.1:{port}")
        self.assert_needs_token(front)
