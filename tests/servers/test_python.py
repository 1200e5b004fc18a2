"""uWSGI's workers wait for work on a lock, and Celery's on a pipe."""
import os
import sys

from servers.case import ServerTest
from support.common import read_until, run, wait_until

APP = """
import time
def application(environ, start):
    if environ["PATH_INFO"] == "/nap":
        time.sleep(3600)
    start("200 OK", [])
    return [b"hello"]
"""


class TestUwsgi(ServerTest):
    comm = "uwsgi-core"

    def test_only_the_thread_with_a_request_is_shown(self):
        folder = self.scratch()
        (folder / "app.py").write_text(APP)
        plugin = "python{}{}".format(*sys.version_info)
        self.start_family("uwsgi-core", "--plugins-dir", "/usr/lib/uwsgi/plugins", "--plugin",
                          plugin, "--master", "--processes", 2, "--threads", 3, "--thunder-lock",
                          "--http-socket", folder / "socket", "--wsgi-file", folder / "app.py")
        curl = ("curl", "-s", "--unix-socket", folder / "socket")
        wait_until(lambda: run(*curl, "http://localhost/", check=False).stdout, "uWSGI answers")
        self.daemon = self.serve()
        self.assert_quiet(f"comm={self.comm}", 7)
        self.start(*curl, "http://localhost/nap")
        self.assert_waits("uwsgi_request_wsgi")


class TestCelery(ServerTest):
    def test_workers_without_tasks_have_nothing_to_show(self):
        folder = self.scratch()
        redis = self.start("redis-server", "--port", 0, "--unixsocket", folder / "redis",
                           "--dir", folder)
        read_until(redis.stdout, "eady to accept connections")
        celery = self.start_family(sys.executable, "-m", "celery", "--broker",
                                   f"redis+socket://{folder}/redis", "worker", "-c", 2, "-l",
                                   "info", cwd=folder, env={**os.environ, "C_FORCE_ROOT": "1"})
        read_until(celery.stderr, " ready.")
        self.daemon = self.serve()
        self.assert_quiet(f"pid={celery.pid}&children", 3)
