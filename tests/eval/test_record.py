"""Records programs with known faults into OUT, with the defaults of `record` and of `serve`."""
import os
import shutil
import signal
import subprocess

import pytest

from eval import DAEMON_SECONDS, HEALTHY, SHOP_SECONDS
from support.common import BUILD, DWELL, OUT, read_until, run, wait_until
from support.live import LiveTest
from support.postgresql import Cluster
from support.redis import CLI, PORT

FAULTS = ("stat", "strlen", "sprintf", "scan", "refresh", "convoy", "stall")


@pytest.mark.long
@pytest.mark.cpus(1)
class TestRecordings(LiveTest):
    def keep(self, path, name):
        shutil.copy(path, OUT / f"{name}.dwell")

    def test_the_shop_by_record(self):
        run(BUILD / "eval/shop", "healthy", 0)  # A guest's first reading of a file is slow.
        for fault in FAULTS + HEALTHY:
            self.keep(self.record("--", BUILD / "eval/shop", fault, SHOP_SECONDS)[0], fault)
        path, done = self.record("--", BUILD / "eval/timed", SHOP_SECONDS * 2)
        self.keep(path, "timed")
        (OUT / "timed.txt").write_text(done.stdout)

    def watch(self, daemon, name, *command):
        since = daemon.now()
        output = run(*command).stdout
        path = f"/debug/pprof/wall?format=dwell&since={since}&comm={command[0].name}"
        (OUT / f"{name}-daemon.dwell").write_bytes(daemon.get(path))
        return output

    def test_the_shop_by_the_daemon(self):
        daemon = self.serve()
        for fault in FAULTS + HEALTHY:
            self.watch(daemon, fault, BUILD / "eval/shop", fault, DAEMON_SECONDS)
        (OUT / "timed-daemon.txt").write_text(
            self.watch(daemon, "timed", BUILD / "eval/timed", DAEMON_SECONDS * 4))
        daemon.process.kill()

    def record_server(self, name, server, *load):
        path = self.scratch() / "server.dwell"
        recorder = self.start(DWELL, "record", "-o", path, "-p", server.pid)
        read_until(recorder.stderr, "Ctrl-C")
        run(*load)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(300) == 0
        self.keep(path, name)

    def test_postgresql(self):
        cluster = Cluster(self, self.add_cleanup)
        pgbench, folder = cluster.client("pgbench"), cluster.folder
        bench = (*pgbench, "-n", "-c", 3, "-T", 10)
        run(*pgbench, "-i", "-I", "dtGvp", "postgres")
        scripts = {
            "scan": "SELECT aid FROM pgbench_accounts WHERE abalance = 123456;",
            "lock": "BEGIN;\nUPDATE pgbench_branches SET bbalance = bbalance + 1;\n"
                    "\\sleep 100 ms\nEND;"}
        for name, script in scripts.items():
            (folder / name).write_text(script)
        for name, share in (("scan", 5), ("lock", 20)):
            self.record_server(f"postgres-{name}", cluster.server, *bench, "-b",
                               f"simple-update@{100 - share}", "-f", f"{folder / name}@{share}",
                               "postgres")

    def test_redis(self):
        # OUT is the guest's one file system on which fsync waits for anything.
        folder = OUT / "redis"
        os.makedirs(folder, exist_ok=True)
        self.add_cleanup(shutil.rmtree, folder)
        server = self.start("redis-server", "--port", PORT, "--bind", "127.0.0.1", "--save", "",
                            "--dir", folder, "--appendonly", "yes", "--appendfsync", "always",
                            stdout=subprocess.DEVNULL)
        self.add_cleanup(server.kill)
        wait_until(lambda: "PONG" in run(*CLI, "ping", check=False).stdout, "Redis answers")
        self.record_server("redis", server, "redis-benchmark", "-p", PORT, "-q", "-c", 4,
                           "-n", 3000, "-t", "get,set,incr,lpush,lrange_100")
