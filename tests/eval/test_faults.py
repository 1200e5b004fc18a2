"""Faults in real programs. The first finding of plain `rank` must end at the cause."""
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from eval.host import PROGRAMS, SOURCES, Host, mentions
from support.common import OUT, run, wait_until
from support.live import end

long = pytest.mark.long


class Faults(Host):
    @pytest.fixture(autouse=True)
    def name_the_answer(self, request):
        self.name = request.node.name.removeprefix("test_").replace("[", "-").rstrip("]")

    def assert_cause(self, *words):
        answer = self.ask(self.name)
        assert set(words) <= mentions(answer["paths"][0]), answer["verdict"]
        assert answer["verdict"].startswith(("Held up: ", "Busy: "))
        return answer["paths"][0]


@pytest.mark.each_kernel
class TestQuickFaults(Faults):
    def test_threads_without_sockets_queue_for_a_pool(self):
        self.launch(PROGRAMS / "workers", "pool")
        self.assert_cause("run_query")

    def test_redis_sleeps_in_a_command(self):
        redis = self.redis()
        self.repeat(f"redis-cli -p {redis} debug sleep 1")
        path = self.assert_cause("debugCommand", "sleep")
        assert path["waiting_on"]["name"] == f"127.0.0.1:{redis}"

    def test_a_file_is_locked_for_good(self):
        lock = self.scratch() / "lock"
        self.launch("flock", lock, "sh", "-c", f"flock {lock} true & exec sleep 1000")
        assert self.assert_cause("file lock", str(lock))["chain"][-1]["process"] == "sleep"

    def test_a_cpu_quota(self):
        self.launch(*self.cgroup(cpu_max="10000 100000"), "sha1sum", "/dev/zero")
        self.assert_cause("cpu quota", "/limited", "cpu.max 10000 100000")


class TestFaults(Faults):
    """The method was developed on these."""

    @pytest.mark.parametrize("path, cause", [
        ("pool", "run_query"), pytest.param("semaphore", "resize_image", marks=long),
        ("future", "render_invoice"), pytest.param("child", "sleep", marks=long)])
    def test_python(self, path, cause):
        self.load(self.store(), path)
        self.assert_cause(cause)

    @long
    def test_python_waits_for_a_lock_that_a_timer_holds(self):
        port = self.store()
        run("curl", f"127.0.0.1:{port}/reloading")
        self.load(port, "lock")
        self.assert_cause("reload_catalogue")

    @long
    def test_python_waits_for_a_file_lock(self):
        port = self.store()
        self.launch(sys.executable, "-S", SOURCES / "batch.py", self.folder / "journal")
        self.load(port, "journal")
        self.assert_cause("call_tax_api")

    @long
    def test_python_logs_to_a_pipe_that_nobody_reads(self):
        reader = self.launch("tail", "-f", "/dev/null")
        self.load(self.store(stdout=reader.stdin), "log")
        self.assert_cause("tail")

    @long
    def test_python_asks_a_slow_event_loop(self):
        backend = self.listen("node", SOURCES / "gateway.js", "{port}")
        self.load(self.store(backend), "backend")
        self.assert_cause("node")

    def test_nginx_has_a_slow_upstream(self):
        port = self.nginx(f"proxy_pass http://127.0.0.1:{self.store()};")
        self.load(port, "slow")
        self.assert_cause("slow")
        own, = self.daemon.api("rank?since=5s&comm=nginx&limit=1")["paths"]
        assert (own["process"], "slow" in mentions(own)) == ("nginx", True)
        assert own["cost"] > 4e9

    @long
    def test_a_batch_job_holds_a_row_that_nginx_gunicorn_and_postgresql_wait_for(self):
        env = self.postgres()
        self.launch(sys.executable, SOURCES / "batch.py", env=env)
        app = self.listen("gunicorn", "-w", 2, "-b", "127.0.0.1:{port}", "--chdir", SOURCES,
                          "store:application", env=env)
        self.load(self.nginx(f"proxy_pass http://127.0.0.1:{app};"), "reserve_stock", 2)
        self.assert_cause("call_tax_api")
        own = self.daemon.api("rank?since=6s&comm=nginx")["paths"][0]
        assert ([hop["process"] for hop in own["chain"]] ==
                ["gunicorn", "postgres", "postgres", "python3"])

    @long
    @pytest.mark.parametrize("is_taken_unseen", [False, True])
    def test_stuck_follows_a_row_that_is_never_released(self, is_taken_unseen):
        self.postgres()
        self.launch("sh", "-c", f"(echo 'BEGIN; UPDATE stock SET count = 2;'; cat) | {self.psql}")
        time.sleep(3)
        daemon = self.daemon
        if is_taken_unseen:
            daemon = self.serve()
            self.add_cleanup(end, daemon.process)
        self.launch("sh", "-c", f"{self.psql} -c 'UPDATE stock SET count = 3'")
        time.sleep(3)
        victim, *_ = [each for each in daemon.api("stuck")["threads"]
                      if each["comm"] == "postgres"]
        assert [hop["process"] for hop in victim["chain"][:2]] == ["postgres", "psql"]

    @long
    def test_postgresql_scans(self):
        self.postgres()
        self.repeat(f"{self.psql} -c 'SELECT count(*) FROM generate_series(1, 1000000)'", 0)
        self.assert_cause("postgres", "standard_ExecutorRun")

    @long
    def test_redis_runs_a_long_script(self):
        self.repeat(f"redis-cli -p {self.redis()} eval 'for i = 1, 5000000 do end' 0")
        self.assert_cause("luaCallFunction")

    @long
    def test_redis_waits_for_its_disk(self):
        (folder := OUT / "hosts/redis").mkdir(exist_ok=True)
        self.add_cleanup(run, "rm", "-r", folder)
        port = self.redis("--dir", folder, "--appendonly", "yes", "--appendfsync", "always")
        self.launch("redis-benchmark", "-p", port, "-l", "-c", 1, "-t", "set")
        self.assert_cause("flushAppendOnlyFile")

    @long
    def test_redis_is_stopped(self):
        port = self.redis()
        self.server.send_signal(signal.SIGSTOP)
        self.launch("redis-cli", "-p", port, "ping")
        self.assert_cause("redis-server", "stopped")

    @long
    @pytest.mark.parametrize("path, cause", [("child", "sleep"), ("backend", "slow")])
    def test_node(self, path, cause):
        self.load(self.listen("node", SOURCES / "gateway.js", "{port}", self.store()), path)
        self.assert_cause(cause)

    @long
    @pytest.mark.parametrize("path, cause", [("hot", "main.scoreOffers"), ("backend", "slow")])
    def test_go(self, path, cause):
        self.load(self.listen(PROGRAMS / "gateway", "{port}", self.store()), path, 1)
        self.assert_cause(cause)

    @long
    @pytest.mark.parametrize("path", ["monitor", "pool"])
    def test_java(self, path):
        port = self.listen("java", "-Xint", "-cp", PROGRAMS, "Ledger", "{port}")
        run("curl", f"127.0.0.1:{port}/hello")
        self.load(port, path)
        self.assert_cause("JVM_Sleep")

    @long
    def test_a_memory_limit(self):
        self.launch(*self.cgroup(memory_high="20M"), "tail", "/dev/zero")
        self.assert_cause("memory", "/limited", f"memory.high {20 << 20}")

    @long
    def test_a_frozen_server(self):
        port = self.listen(*self.cgroup(), "redis-server", "--port", "{port}")
        Path("/sys/fs/cgroup/limited/cgroup.freeze").write_text("1")
        self.launch("redis-cli", "-p", port, "ping")
        self.assert_cause("redis-server", "frozen")


@long
class TestOtherFaults(Faults):
    """These programs were kept aside until the method was settled."""

    def php(self, code):
        module = max(Path("/usr/lib/apache2/modules").glob("libphp*.so"))
        return self.apache("prefork", f"LoadModule php_module {module}",
                           "SetHandler application/x-httpd-php", files={"a.php": f"<?php {code}"})

    def test_php_in_apache_shares_a_session_file(self):
        self.load(self.php("flock($f = fopen(__DIR__ . '/s', 'c'), LOCK_EX); usleep(300000);"),
                  "a.php", 3)
        self.assert_cause("apache2", "file lock", "sleep")

    def test_php_fpm_asks_a_slow_backend(self):
        backend, folder = self.store(), self.scratch()
        (folder / "a.php").write_text(f"<?php readfile('http://127.0.0.1:{backend}/slow');")
        (folder / "conf").write_text(
            f"[global]\nerror_log={folder}/log\n[pool]\nuser=nobody\ngroup=nogroup\n"
            f"listen={folder}/socket\nlisten.mode=0666\npm=static\npm.max_children=2\n")
        self.launch(max(Path("/usr/sbin").glob("php-fpm*")), "-n", "-F", "-y", folder / "conf")
        wait_until((folder / "socket").exists, "PHP listens")
        self.load(self.nginx(f"fastcgi_pass unix:{folder}/socket; fastcgi_param REQUEST_METHOD GET;"
                             f"fastcgi_param SCRIPT_FILENAME {folder}/a.php;"), "", 2)
        self.assert_cause("slow")

    def test_mariadb_waits_for_a_row(self):
        client = self.mariadb()
        run("sh", "-c", f"{client} -e 'create database d; create table d.t as select 1 as i'")
        self.launch("sh", "-c", "while :; do echo 'begin; update d.t set i = i + 1;'; sleep 2; "
                    f"echo 'commit;'; sleep 0.1; done | {client} --unbuffered")
        self.repeat(f"{client} -e 'update d.t set i = i + 1'")
        assert self.assert_cause("sleep")["chain"][-1]["process"] == "sleep"

    def test_haproxy_has_a_slow_upstream(self):
        self.load(self.haproxy(self.store()), "slow")
        self.assert_cause("slow")

    def test_varnish_has_a_slow_upstream(self):
        self.load(self.varnish(self.store()), "slow")
        self.assert_cause("slow")

    def test_uwsgi_queues_for_a_pool(self):
        self.load(self.uwsgi(), "pool", 6)
        self.assert_cause("run_query")

    def test_ruby_queues_for_a_mutex(self):
        self.load(self.listen("ruby", "-rsocket", "-e", (
            "lock = Mutex.new; server = TCPServer.new({port}); loop { Thread.new(server.accept) { "
            "|c| c.gets and lock.synchronize { system('sleep', '0.3') }; c.close } }")), "")
        self.assert_cause("sleep")

    def test_memcached_is_stopped(self):
        port = self.listen("memcached", "-u", "nobody", "-p", "{port}")
        self.server.send_signal(signal.SIGSTOP)
        self.launch("curl", f"127.0.0.1:{port}")
        self.assert_cause("memcached", "stopped")

    def test_perl_feeds_a_slow_compressor(self):
        self.launch("sh", "-c", "perl -e 'print rand() x 9 while 1' | xz -9 >/dev/null",
                    stdin=subprocess.DEVNULL)
        self.assert_cause("xz")

    def test_lighttpd_runs_a_slow_script(self):
        self.load(self.listen("/usr/sbin/lighttpd", "-D", "-f", "conf", files={
            "a.sh": "sleep 0.5; printf 'Content-Type: text/plain\\n\\nok'",
            "conf": 'server.modules = ("mod_cgi")\nserver.port = {port}\n'
                    'server.document-root = "{folder}"\ncgi.assign = (".sh" => "/bin/sh")\n'}),
                  "a.sh")
        path = self.assert_cause("sleep")
        assert "lighttpd" in {part["process"] for part in (path, *path["joined"])}
