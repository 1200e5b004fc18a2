"""A whole host under a daemon on its defaults, with idle bystanders, and servers to start on it."""
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from support.common import BUILD, OUT, ROOT, dwell, free_port, functions, run, wait_until
from support.live import LiveTest
from support.postgresql import Cluster

SOURCES, PROGRAMS, ANSWERS = ROOT / "tests/workloads/hosts", BUILD / "hosts", OUT / "hosts"
BYSTANDERS = (("sleep", 1000000), ("cat",), ("sh", "-c", "read line"),
              ("sh", "-c", "while sleep 3; do :; done"), (PROGRAMS / "workers", "spare"),
              (sys.executable, "-S", "-c", "import time\nwhile True: time.sleep(1)"))
SETTLING_SECONDS, WINDOW_SECONDS = 2, 6


def is_open(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def stop_family(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def mentions(path):
    """The functions, the process and the things waited on, in a finding or its chain's end."""
    end = (path["chain"] or [path])[-1]
    waited = [str(value) for part in (path, end) for value in (part["waiting_on"] or {}).values()]
    return {end["process"], *functions(end["frames"]), *waited}


class Host(LiveTest):
    @classmethod
    def setup_class(cls):
        ANSWERS.mkdir(exist_ok=True)
        for command in BYSTANDERS:
            cls.add_class_cleanup(stop_family, cls.start(*command, start_new_session=True))
        cls.daemon = cls.serve()

    def launch(self, *command, **options):
        """It and its children end with the test."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self.start(*command, start_new_session=True, **{**quiet, **options})
        self.add_cleanup(stop_family, process)
        return process

    def listen(self, *command, files=None, **options):
        """Starts a server. In its words and files, {port} and {folder} are filled in."""
        port, self.folder = free_port(), self.scratch()

        def fill(text):
            return str(text).replace("{port}", str(port)).replace("{folder}", str(self.folder))

        for name, text in (files or {}).items():
            (self.folder / name).write_text(fill(text))
        self.server = self.launch(*map(fill, command), **{"cwd": self.folder, **options})
        wait_until(lambda: is_open(port), f"{command[0]} listens", 300)
        return port

    def load(self, port, path, clients=4):
        return self.launch("wrk", "-t1", f"-c{clients}", "-d1h", "--timeout", 20,
                           f"http://127.0.0.1:{port}/{path}")

    def repeat(self, command, pause=0.2):
        return self.launch("sh", "-c", f"while :; do {command}; sleep {pause}; done")

    def store(self, *arguments, **options):
        return self.listen(sys.executable, "-S", SOURCES / "store.py", "{port}", "{folder}",
                           *arguments, **options)

    def nginx(self, location):
        temporary = " ".join(f"{kind}_temp_path {{folder}};"
                             for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        return self.listen("/usr/sbin/nginx", "-e", "stderr", "-c", "{folder}/conf", files={
            "conf": "daemon off; pid {folder}/pid; events {} http { access_log off; " + temporary +
                    " server { listen 127.0.0.1:{port}; location / { " + location + " } } }"})

    def redis(self, *options):
        return self.listen("redis-server", "--port", "{port}", "--save", "",
                           "--enable-debug-command", "yes", *options)

    def postgres(self):
        port = free_port()
        self.cluster = Cluster(self, self.add_cleanup, "-h", "127.0.0.1", "-p", port, port=port)
        self.psql = " ".join(map(str, (*self.cluster.client("psql"), "postgres")))
        run("sh", "-c", f"{self.psql} -c 'CREATE TABLE stock AS SELECT 1 AS count'")
        return {**os.environ, "DATABASE": f"host=127.0.0.1 port={port} user=nobody dbname=postgres"}

    def mariadb(self):
        port = self.listen("sh", "-c", "mkdir data && exec /usr/sbin/mariadbd --no-defaults "
                           "--user=root --datadir={folder}/data --socket={folder}/socket "
                           "--port={port} --skip-grant-tables --innodb-log-file-size=4M "
                           "--innodb-buffer-pool-size=16M")
        return f"mariadb --no-defaults -h 127.0.0.1 -P {port}"

    def apache(self, mpm, *settings, files=None):
        modules = "/usr/lib/apache2/modules"
        return self.listen("/usr/sbin/apache2", "-f", "{folder}/conf", "-DFOREGROUND", files={
            **(files or {}), "conf": "\n".join([
                *(f"LoadModule {name}_module {modules}/mod_{name}.so"
                  for name in (f"mpm_{mpm}", "authz_core")),
                "Listen 127.0.0.1:{port}", f"Listen 127.0.0.1:{free_port()}", "User nobody",
                "Group nogroup", "ServerName localhost", "PidFile {folder}/pid",
                "ErrorLog {folder}/log", "DefaultRuntimeDir {folder}", "DocumentRoot {folder}",
                *settings, ""])})

    def haproxy(self, backend):
        return self.listen("/usr/sbin/haproxy", "-db", "-f", "conf", files={"conf": (
            "global\n maxconn 100\nlisten web\n mode http\n bind 127.0.0.1:{port}\n"
            f" server only 127.0.0.1:{backend}\n")})

    def varnish(self, backend):
        return self.listen("/usr/sbin/varnishd", "-F", "-j", "none", "-n", "{folder}/state",
                           "-t", 0, "-a", "127.0.0.1:{port}", "-b", f"127.0.0.1:{backend}",
                           "-p", "thread_pool_min=10", "-p", "thread_pools=1")

    def uwsgi(self):
        return self.listen("uwsgi-core", "--plugins-dir", "/usr/lib/uwsgi/plugins", "--plugin",
                           "python{}{}".format(*sys.version_info), "--master", "--processes", 2,
                           "--threads", 3, "--thunder-lock", "--http-socket", "127.0.0.1:{port}",
                           "--wsgi-file", SOURCES / "store.py")

    def cgroup(self, **files):
        """Returns a prefix for a command."""
        folder = Path("/sys/fs/cgroup/limited")
        (folder.parent / "cgroup.subtree_control").write_text("+cpu +memory")
        folder.mkdir()
        self.add_cleanup(wait_until, lambda: not run("rmdir", folder, check=False).returncode,
                         "the cgroup is empty")
        for name, value in files.items():
            (folder / name.replace("_", ".")).write_text(value)
        return "sh", "-c", f'echo $$ >{folder}/cgroup.procs && exec "$@"', "sh"

    def ask(self, name, seconds=WINDOW_SECONDS):
        """Plain `rank`, which is saved with what it printed."""
        time.sleep(SETTLING_SECONDS)
        path = ANSWERS / f"{name}.dwell"
        path.write_bytes(self.daemon.get(f"/debug/pprof/wall?format=dwell&seconds={seconds}"))
        text = dwell("rank", path, "--json").stdout
        path.with_suffix(".json").write_text(text)
        return json.loads(text)
