"""Debug files that turn up while the daemon runs, on disk and from debuginfod."""
import re
import select
import socket
from pathlib import Path

from support.common import dwell, folded, free_port, has_chain, run, wait_until
from support.live import end
from support.split_library import NAMED, SPLIT, SplitTest, build_id, build_id_path, install, unnamed


def is_readable(connection):
    return bool(select.select([connection], [], [], 0)[0])


class DebugTest(SplitTest):
    runs_servers = True

    @classmethod
    def silent_server(cls):
        """The kernel completes connections to it, and nothing ever answers."""
        server = socket.create_server(("127.0.0.1", 0))
        cls.add_class_cleanup(server.close)
        return server, f"http://127.0.0.1:{server.getsockname()[1]}"


class TestOnDisk(DebugTest):
    def test_names_arrive_without_a_restart_and_without_the_network(self):
        server, url = self.silent_server()
        daemon = self.serve(prefix=("env", f"DEBUGINFOD_URLS={url}"))
        running = {name: self.start_library(name) for name in ("by-id", "plain", "no-id", "other")}
        for name, (selection, _) in running.items():
            stacks = self.await_chain(daemon, selection, unnamed(name))
            assert stacks.through("hidden_inner") == {}

        install(SPLIT / "by-id/lib.debug", Path("/", build_id_path("by-id")))
        self.add_cleanup(Path("/", build_id_path("by-id")).unlink)
        install(SPLIT / "plain/lib.debug", running["plain"][1] / ".debug/lib.debug")
        install(SPLIT / "no-id/lib.debug", running["no-id"][1] / "lib.debug")
        selection, folder = running.pop("other")
        install(SPLIT / "plain/lib.debug", folder / "lib.debug")
        for supplied, _ in running.values():
            self.await_chain(daemon, supplied, NAMED)

        reason = f"{folder}/lib.debug was not used: it is from another build"
        wait_until(lambda: reason in str(daemon.api(f"top?since=10m&idle=true&{selection}")),
                   "the reason is given", seconds=150)
        stacks = self.await_chain(daemon, selection, unnamed("other"))
        assert stacks.through("hidden_inner") == {}
        assert not is_readable(server)


class TestFromServer(DebugTest):
    def start_debuginfod(self):
        folder = self.scratch()
        install(SPLIT / "served/lib.debug", folder / "lib.debug")
        port = free_port()
        with open(self.scratch() / "log", "w") as log:
            self.add_cleanup(end, self.start("debuginfod", "-d", ":memory:", "-p", port, "-F",
                                             folder, stdout=log, stderr=log))
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: not run("curl", "-f", f"{url}/buildid/{build_id('served')}/debuginfo",
                                   check=False).returncode, "debuginfod has the file")
        return url

    def test_names_come_from_a_real_debuginfod(self):
        daemon = self.serve("--debuginfod", self.start_debuginfod())
        self.add_cleanup(end, daemon.process)
        self.await_chain(daemon, self.start_library("served")[0], NAMED)

    def test_a_silent_server_holds_nothing_up(self):
        server, url = self.silent_server()
        daemon = self.serve("--debuginfod", url)
        server.settimeout(90)
        with server.accept()[0] as connection:
            assert re.search(rb"^GET /buildid/[0-9a-f]+/debuginfo ", connection.recv(4096))
            # This library waits its turn behind that request, and is reported meanwhile.
            self.await_chain(daemon, self.start_library("served")[0], unnamed("served"))
            assert daemon.request("/healthz").status == 200
            users = run("ps", "-o", "uid=,args=", "--ppid", daemon.process.pid).stdout
            assert "65534 dwell worker host" in users
            daemon.process.terminate()
            assert daemon.process.wait(60) == 0
        assert list(Path("/var/tmp").glob("dwell-download-*")) == []

    def test_record_ends_though_the_server_is_silent(self):
        _, url = self.silent_server()
        selection, _ = self.start_library("served")
        path, _ = self.record("--debuginfod", url, "--seconds", 2, "-p", selection.split("=")[1])
        assert any(has_chain(stack, *unnamed("served")) for stack in folded(path, "--idle"))

    def test_a_server_must_be_a_url(self):
        self.assert_refused(dwell("serve", "--debuginfod", "example.test", check=False), 2,
                            "--debuginfod", "http://")
