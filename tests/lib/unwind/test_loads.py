"""Stock programs under their usual loads: whole stacks and right names."""
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

from support.common import DWELL, folded, read_until, report, run, wait_until
from support.postgresql import Cluster
from support.stacks import StackTest


class TestServers(StackTest):
    def record_under_load(self, server, *load):
        path = self.scratch() / "server.dwell"
        recorder = self.start(DWELL, "record", "-o", path, "-F", 199, "-p", server.pid)
        read_until(recorder.stderr, "Ctrl-C")
        output = run(*load).stdout
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(120) == 0
        return path, output

    def start_server(self, *command):
        with open(self.scratch() / "log", "w") as log:
            server = self.start(*command, stdout=log, stderr=log)
        self.add_cleanup(server.wait, 60)
        self.add_cleanup(server.send_signal, signal.SIGQUIT)
        return server

    def test_postgresql_under_pgbench(self):
        cluster = Cluster(self, self.add_cleanup)
        pgbench = cluster.client("pgbench")
        run(*pgbench, "-i", "-I", "dtGp", "postgres")
        path, _ = self.record_under_load(cluster.server, *pgbench, "-c", 3, "-t", 150, "postgres")
        self.assert_whole_or_marked(path)
        assert folded(path, "--metric", "cpu").through("PostgresMain", "PortalRun")
        self.assert_names_are_right(path, 300)

    def test_nginx_under_wrk(self):
        folder, url = self.scratch(), "http://127.0.0.1:8391/page"
        (folder / "page").write_text("some text\n" * 500)
        (folder / "conf").write_text(
            f"daemon off; worker_processes 2; pid {folder}/pid; events {{}} http {{ gzip on; "
            f"gzip_types *; access_log {folder}/log; "
            f"server {{ listen 127.0.0.1:8391; root {folder}; }} }}")
        server = self.start_server("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "conf")
        wait_until(lambda: not run("curl", "-sf", url, check=False).returncode, "nginx is up")
        path, output = self.record_under_load(server, "wrk", "-t1", "-c8", "-d4", "-H",
                                              "Accept-Encoding: gzip", url)
        assert "Non-2xx" not in output
        self.assert_whole_or_marked(path)
        assert folded(path, "--metric", "cpu").through("ngx_http_core_run_phases", "deflate")
        self.assert_names_are_right(path, 100)


class TestMake(StackTest):
    FILES = 16

    @classmethod
    def setup_class(cls):
        folder = cls.scratch()
        for i in range(cls.FILES):
            (folder / f"{i}.c").write_text(f"int f{i}(int x) {{ return x * {i}; }}\n")
        (folder / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n"
                                         "%.o: %.c\n\tgcc -c $< && touch $@\n")
        cls.path, _ = cls.record("-F", 199, "--", "make", "-j4", cwd=folder)

    def test_stacks_are_whole_and_names_right(self):
        self.assert_whole_or_marked(self.path)
        self.assert_names_are_right(self.path, 300)

    def test_every_program_is_counted(self):
        programs = Counter(thread["comm"] for thread in report("threads", self.path)["threads"])
        assert programs == {"make": 1, **dict.fromkeys(("sh", "gcc", "cc1", "as", "touch"),
                                                       self.FILES)}

    def test_cpu_time_is_in_the_right_program(self):
        """The files that a stack's code is in tell its program, whatever its labels say."""
        cc1 = run("gcc", "-print-prog-name=cc1").stdout.strip()
        files = {Path(name).name: os.path.realpath(shutil.which(name))
                 for name in ("make", "sh", "gcc", cc1, "as", "touch")}
        right = 0
        for comm, file in files.items():
            selection = (self.path, "--metric", "cpu", "--select",
                         f'{{comm="{comm}",exe="{file}"}}')
            rows = report("top", *selection, "--limit", 100000)["functions"]
            programs = {row["module"] for row in rows} & set(files.values())
            assert programs <= {file}
            assert programs or comm in ("sh", "touch"), comm
            right += folded(*selection).total()
        assert right >= 0.99 * folded(self.path, "--metric", "cpu").total()
