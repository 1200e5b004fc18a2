"""A second set of programs that the method was not developed on."""
import socket
import sys

import pytest

from eval.host import PROGRAMS, SOURCES
from eval.test_faults import Faults
from support.common import free_port, run, wait_until
from support.live import NOBODY, as_user


@pytest.mark.long
class TestMoreFaults(Faults):
    @pytest.mark.parametrize("kind", ["tornado", "twisted", "processes"])
    def test_an_event_loop_hands_over_to(self, kind):
        self.load(self.listen(sys.executable, SOURCES / "loops.py", kind, "{port}"), "")
        self.assert_cause("fetch_rates")

    def test_waitress_queues_for_a_semaphore(self):
        self.load(self.listen("waitress-serve", "--listen=127.0.0.1:{port}", "store:application",
                              cwd=SOURCES), "semaphore", 6)
        self.assert_cause("resize_image")

    def test_cxx_workers_await_futures(self):
        self.load(self.listen(PROGRAMS / "quotes", "{port}"), "")
        self.assert_cause("look_up_price")

    def test_rust_threads_await_a_channel(self):
        self.load(self.listen(PROGRAMS / "tickets", "{port}"), "")
        self.assert_cause("print_ticket")

    def test_puma_queues_for_a_pool(self):
        self.load(self.listen("puma", "-b", "tcp://127.0.0.1:{port}", "-t", "4:4", files={
            "config.ru": "pool = Queue.new << 1\n"
                         "run ->(_) { one = pool.pop; `sleep 0.3`; pool << one; [200, {}, []] }"}),
                  "")
        self.assert_cause("sleep")

    def test_sqlite_is_locked_by_a_batch_job(self):
        port = self.store()
        self.launch(sys.executable, "-S", SOURCES / "batch.py", self.folder / "orders.db")
        self.load(port, "orders")
        self.assert_cause("orders", "sleep")  # A known miss: nothing leads on to the batch job.

    def test_a_name_server_never_answers(self):
        self.launch("socat", "-u", f"UDP-RECV:{(port := free_port())}", "/dev/null")
        self.load(self.store(port), "resolve")
        self.assert_cause("resolve")

    def test_a_log_socket_is_full(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unread:
            unread.bind(str(self.scratch() / "log"))
            self.load(self.store(unread.getsockname()), "audit")
            self.assert_cause("audit")

    def test_pgbouncer_has_its_one_connection_taken(self):
        env = self.postgres()
        port = self.listen(*as_user(NOBODY), "/usr/sbin/pgbouncer", "conf", files={
            "users": '"nobody" ""',
            "conf": f"[databases]\n* = host=127.0.0.1 port={self.cluster.port}\n[pgbouncer]\n"
                    "listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
                    "auth_type = trust\nauth_file = users\npool_mode = transaction\n"
                    "default_pool_size = 1\n"})
        env["DATABASE"] += f" port={port}"
        self.launch(sys.executable, SOURCES / "batch.py", env=env)
        self.load(self.listen("gunicorn", "-w", 2, "-b", "127.0.0.1:{port}", "--chdir", SOURCES,
                              "store:application", env=env), "reserve_stock", 2)
        self.assert_cause("pgbouncer")  # A known miss, likewise.

    def test_nginx_asks_gunicorn_over_a_unix_socket(self):
        path = self.scratch() / "socket"
        self.launch("gunicorn", "--threads", 4, "-b", f"unix:{path}", "--chdir", SOURCES,
                    "store:application")
        wait_until(path.exists, "gunicorn listens")
        self.load(self.nginx(f"proxy_pass http://unix:{path}:;"), "future")
        self.assert_cause("render_invoice")

    def test_caddy_has_a_slow_upstream(self):
        backend = self.store()
        self.load(self.listen("caddy", "run", files={"Caddyfile": (
            f"{{\nadmin off\n}}\n:{{port}} {{\nreverse_proxy 127.0.0.1:{backend}\n}}\n")}), "slow")
        self.assert_cause("slow")

    def test_h2o_has_a_slow_upstream(self):
        backend = self.store()
        self.load(self.listen("h2o", "-c", "conf", files={"conf": (
            "listen: {port}\nnum-threads: 2\nhosts:\n  default:\n    paths:\n      /:\n"
            f"        proxy.reverse.url: http://127.0.0.1:{backend}/\n")}), "pool")
        self.assert_cause("run_query")

    def test_tinyproxy_has_a_slow_upstream(self):
        backend = self.store()
        proxy = self.listen("tinyproxy", "-d", "-c", "conf", files={"conf": "Port {port}\n"})
        self.repeat(f"curl -x 127.0.0.1:{proxy} 127.0.0.1:{backend}/child", 0)
        self.assert_cause("sleep")

    def test_git_runs_a_slow_hook_for_each_push(self):
        folder = self.scratch()
        run("sh", "-c", "git init -q --bare server && git init -q work && git -C work "
            "-c user.name=a -c user.email=a@b commit -q --allow-empty -m a", cwd=folder)
        (hook := folder / "server/hooks/pre-receive").write_text("#!/bin/sh\nsleep 2; exit 1\n")
        hook.chmod(0o755)
        port = self.listen("git", "daemon", "--port={port}", "--export-all",
                           "--enable=receive-pack", f"--base-path={folder}")
        self.repeat(f"git -C {folder}/work push git://127.0.0.1:{port}/server HEAD:a", 0)
        self.assert_cause("sleep")

    def test_rsync_is_throttled(self):
        folder = self.scratch()
        (folder / "big").write_bytes(bytes(20 << 20))
        port = self.listen("rsync", "--daemon", "--no-detach", "--port={port}", "--bwlimit=100",
                           "--config=conf", files={"conf": f"[files]\npath={folder}\n"})
        self.launch("rsync", f"rsync://127.0.0.1:{port}/files/big", folder / "copy")
        # A known miss: this should be a finding that ends at the server's sleep.
        assert self.ask(self.name)["unclear"][0]["waiting_on"]["name"] == f"127.0.0.1:{port}"
