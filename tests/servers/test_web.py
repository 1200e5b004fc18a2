"""Apache's processes wait for work on a lock or a pipe, and PHP for an answer in poll()."""
import socket
from pathlib import Path

from servers.case import ServerTest
from support.common import free_port, run, wait_until

MODULES = Path("/usr/lib/apache2/modules")


class Apache:
    comm = "apache2"
    mpm = ""

    @classmethod
    def setup_class(cls):
        cls.folder = folder = cls.scratch()
        cls.url = f"http://127.0.0.1:{free_port()}"
        # With one port, the processes would need no lock.
        (folder / "conf").write_text("\n".join([
            *(f"LoadModule {name}_module {MODULES}/mod_{name}.so"
              for name in (f"mpm_{cls.mpm}", "authz_core")),
            f"Listen {cls.url.removeprefix('http://')}", f"Listen 127.0.0.1:{free_port()}",
            "ServerName localhost", "User nobody", "Group nogroup", f"PidFile {folder}/pid",
            f"ErrorLog {folder}/log", f"DefaultRuntimeDir {folder}", f"DocumentRoot {folder}",
            *cls.start_php(), ""]))
        cls.start_family("/usr/sbin/apache2", "-f", folder / "conf", "-DFOREGROUND")
        (folder / "hello.php").write_text("<?php echo 6 * 7;")
        wait_until(lambda: run("curl", "-s", f"{cls.url}/hello.php", check=False).stdout == "42",
                   "PHP answers")
        cls.daemon = cls.serve()

    @classmethod
    def start_php(cls):
        """Returns Apache's settings for it."""
        program = max(Path("/usr/sbin").glob("php-fpm*"))
        cls.php = program.name
        (cls.folder / "fpm").write_text(
            f"[global]\nerror_log={cls.folder}/fpm-log\n[pool]\nuser=nobody\ngroup=nogroup\n"
            f"listen={cls.folder}/socket\nlisten.mode=0666\npm=static\npm.max_children=2\n")
        cls.start_family(program, "-n", "-F", "-y", cls.folder / "fpm")
        return [*(f"LoadModule {name}_module {MODULES}/mod_{name}.so"
                  for name in ("proxy", "proxy_fcgi")),
                f'SetHandler "proxy:unix:{cls.folder}/socket|fcgi://localhost"']

    def test_a_server_without_requests_has_nothing_to_show(self):
        """By its name it runs first."""
        self.assert_quiet("comm=apache2", 6)
        self.assert_quiet(f"comm={self.php}", 3)

    def test_php_that_waits_for_an_answer(self):
        silent = self.cleanups.enter_context(socket.create_server(("127.0.0.1", 0)))
        (self.folder / "ask.php").write_text(
            f"<?php $peer = fsockopen('127.0.0.1', {silent.getsockname()[1]}); "
            "stream_set_timeout($peer, 3600); fgets($peer);")
        self.start("curl", "-s", f"{self.url}/ask.php")
        self.comm = self.php
        self.assert_waits("_php_stream_get_line")


class TestEvent(Apache, ServerTest):
    mpm = "event"


class TestWorker(Apache, ServerTest):
    mpm = "worker"


class TestPrefork(Apache, ServerTest):
    mpm = "prefork"

    @classmethod
    def start_php(cls):
        cls.php = "apache2"
        return [f"LoadModule php_module {max(MODULES.glob('libphp*.so'))}",
                "SetHandler application/x-httpd-php"]
