"""Debian's PostgreSQL, with an empty cluster and only a Unix socket."""
import signal
from pathlib import Path

from support.common import run, wait_until
from support.live import NOBODY, as_user


class Cluster:
    def __init__(self, test, add_cleanup, *settings, port=5432):
        """add_cleanup decides whether it ends with a test or with its class."""
        self.programs, self.folder = max(Path("/usr/lib/postgresql").glob("*/bin")), test.scratch()
        self.port = port
        run(*as_user(NOBODY), self.programs / "initdb", "--no-sync", "--no-locale", "data",
            cwd=self.folder)
        with open(self.folder / "log", "w") as log:
            self.server = test.start(*as_user(NOBODY), self.programs / "postgres", "-D",
                                     self.folder / "data", "-k", self.folder, "-h", "", *settings,
                                     stdout=log, stderr=log)
        add_cleanup(self.server.wait, 60)
        add_cleanup(self.server.send_signal, signal.SIGQUIT)
        wait_until(lambda: not run(*self.client("pg_isready"), check=False).returncode,
                   "PostgreSQL is up")

    def client(self, program):
        return (self.programs / program, "-h", self.folder, "-p", self.port, "-U", "nobody")
