"""The life of an installation, under real systemd. The tests are steps, and run in order."""
import http.server
import os
import re
import shutil
import signal
import threading
from pathlib import Path

from package.host import (HOME, KIT, MEMBER, OWNER, STRANGER, HostTest, api, ask, await_chain,
                          journal, private_copy, stacks_of, systemctl, unit, write_secret)
from support.common import run, wait_until
from support.live import as_user, end
from support.split_library import NAMED

CONFIG = Path("/etc/dwell/dwell.conf")
STATE = Path("/var/lib/dwell")
TOKEN = "a-token-that-only-root-can-read"
SANDBOXED = ("rules", "names", "decoder")


def sysctls():
    """Those that a profiler could be tempted to change."""
    return {path.name: path.read_text() for path in Path("/proc/sys/kernel").iterdir()
            if re.search("paranoid|mlock|max_stack|_restrict|bpf|schedstats", path.name)}


def status_of(pid):
    return dict(re.findall(r"(\w+):[ \t]*(.*)", Path(f"/proc/{pid}/status").read_text()))


class Remote(http.server.BaseHTTPRequestHandler):
    """A debuginfod with one file, and a server that takes any push."""
    pushes: list[tuple[str, str]] = []

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.pushes.append((self.path, self.headers["Authorization"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/proto")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        is_known = self.path == f"/buildid/{(KIT / 'id').read_text().strip()}/debuginfo"
        body = (KIT / "lib.debug").read_bytes() if is_known else b""
        self.send_response(200 if is_known else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class TestService(HostTest):
    @classmethod
    def setup_class(cls):
        super().setup_class()
        cls.sysctls = sysctls()
        # These are older than the daemon, as on any host where it is installed.
        cls.at_home = cls.start_work(private_copy("old", HOME / "old"))
        cls.deleted = cls.start_deleted()
        cls.python = cls.start_python()
        cls.container = cls.start_container()

    def assert_running(self):
        state, log = unit(), journal()
        assert (state["ActiveState"], state["UnitFileState"]) == ("active", "enabled"), log
        assert ask("/healthz").strip() == "ok"
        assert "warning" not in log
        return state

    def test_01_installing_starts_it(self):
        run("dpkg", "--install", KIT / "dwell.deb")
        assert "127.0.0.1:7117" in self.assert_running()["StatusText"]
        assert (STATE.owner(), STATE.stat().st_mode & 0o777) == ("dwell", 0o700)
        services = systemctl("list-units", "--type=service,timer", "--plain", "--no-legend")
        assert (set(re.findall(r"^\S+", services, re.M)) ==
                {"dwell.service", "job.service", "systemd-journald.service"})

    def test_02_other_users_programs_have_stacks_and_names(self):
        # The kernel's frames, and a stack that was read from outside.
        assert await_chain(f"pid={self.at_home.pid}", "vfs_read_[k]").through("main")
        await_chain(f"pid={self.python.pid}", "await_order")
        self.run_briefly(private_copy("old", self.scratch() / "private/brief"))
        for process in (self.at_home, self.deleted, self.container):
            self.work(process)
        for selection in ("comm=old", "comm=deleted", "container=till", "comm=brief"):
            self.assert_whole(selection)
        assert (api("labels?since=30m&pid=" + str(self.python.pid))["labels"]["unit"] ==
                ["job.service"])

    def test_03_each_user_sees_what_they_may(self):
        run("useradd", "--uid", MEMBER, "--groups", "dwell", "--no-log-init", "member")
        for uid, source, scope, is_seen in ((OWNER, (), "own", True), (STRANGER, (), "own", False),
                                            (MEMBER, (), "all", True),
                                            (OWNER, ("unix:/run/dwell/dwell.sock",), "own", True)):
            answer = run(*as_user(uid), "/usr/bin/dwell", "top", *source, "--json", "--since=30m",
                         "--select", '{comm=~"ol.*"}').stdout
            assert re.search(f'"scope": ?"{scope}"', answer)
            assert ("old_work" in answer) == is_seen, uid

    def test_04_it_is_not_root_and_its_parsers_have_no_rights(self):
        pid = unit()["MainPID"]
        daemon = status_of(pid)
        assert "0" not in daemon["Uid"].split()
        workers = {role: status_of(worker) for worker, role in re.findall(
            r"(\d+) dwell worker (\w+)", run("ps", "-o", "pid=,args=", "--ppid", pid).stdout)}
        for role in SANDBOXED:
            assert int(workers[role]["CapPrm"], 16) == 0
            assert set(workers[role]["Uid"].split()) == {"65534"}
            assert int(workers[role]["Seccomp_filters"]) > int(daemon["Seccomp_filters"])
        for path in ("/etc", "/home", "/tmp", "/proc/sys", "/sys"):
            assert os.statvfs(f"/proc/{pid}/root{path}").f_flag & os.ST_RDONLY, path
        assert sysctls() == self.sysctls

    def test_05_the_watchdog_is_fed(self):
        def fed_after_us():
            state = unit()
            return (int(state["WatchdogTimestampMonotonic"]) -
                    int(state["ActiveEnterTimestampMonotonic"]))
        wait_until(lambda: fed_after_us() > 10_000_000, "the watchdog is fed")
        assert unit()["NRestarts"] == "0"

    def configure(self):
        remote = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Remote)
        threading.Thread(target=remote.serve_forever, daemon=True).start()
        write_secret(CONFIG.with_name("tokens"), f"read {TOKEN}\n")
        write_secret(CONFIG.with_name("push-auth"), f"Bearer {TOKEN}\n")
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=localhost", "-keyout", CONFIG.with_name("key.pem"),
            "-out", CONFIG.with_name("cert.pem"))
        write_secret(CONFIG, "frequency = 53\n"
                     "listen = http://127.0.0.1:7117\nlisten = 0.0.0.0:7443\n"
                     "token-file = /etc/dwell/tokens\ntls-cert = /etc/dwell/cert.pem\n"
                     "tls-key = /etc/dwell/key.pem\npush-auth-file = /etc/dwell/push-auth\n"
                     f"push-url = http://localhost:{remote.server_port}\n"
                     f"debuginfod = http://localhost:{remote.server_port}\n")

    def test_06_it_comes_back_after_a_kill_and_reads_roots_secrets(self):
        self.configure()
        os.kill(int(unit()["MainPID"]), signal.SIGKILL)
        wait_until(lambda: unit()["NRestarts"] == "1", "systemd restarts it")
        systemctl("start", "dwell")  # This only waits for the start that is under way.
        self.assert_running()
        answer = api("labels", "--cacert", CONFIG.with_name("cert.pem"), "--oauth2-bearer", TOKEN,
                     url="https://localhost:7443")
        assert answer["scope"] == "all"

    def test_07_it_can_download(self):
        process = self.start_ready(KIT / "main", KIT / "lib.so")
        self.add_cleanup(end, process)
        await_chain(f"pid={process.pid}", *NAMED)
        # The one that downloads has no filter, so only its user keeps it from history.
        workers = run("pgrep", "--parent", unit()["MainPID"], "-f", "worker host").stdout.split()
        assert ([(set(status["Uid"].split() + status["Gid"].split()), status["Groups"])
                 for status in map(status_of, workers) if not int(status["CapPrm"], 16)] ==
                [({"65534"}, "")])
        assert "denied" in run(*as_user(65534), "ls", STATE, check=False).stderr

    def test_08_an_upgrade_keeps_settings_and_history(self):
        tree, newer = self.scratch() / "tree", self.scratch() / "newer.deb"
        run("dpkg-deb", "--raw-extract", KIT / "dwell.deb", tree)
        control = tree / "DEBIAN/control"
        control.write_text(re.sub("(?m)^Version: .*", "Version: 99", control.read_text()))
        with open(tree / "etc/dwell/dwell.conf", "a") as config:
            config.write("#a-new-key = 1\n")
        run("dpkg-deb", "-Znone", "--build", tree, newer)
        settings, pid = CONFIG.read_text(), unit()["MainPID"]
        self.run_briefly(private_copy("old", self.scratch() / "private/last"))

        run("dpkg", "--force-confold", "--install", newer)
        assert self.assert_running()["MainPID"] != pid
        assert CONFIG.read_text() == settings
        assert "a-new-key" in CONFIG.with_suffix(".conf.dpkg-dist").read_text()
        assert api("status")["settings"]["frequency_hz"] == 53
        # From before the kill, and from the last moments before the upgrade.
        for name in ("brief", "last"):
            assert stacks_of(f"comm={name}").through("old_work"), name

    def test_09_it_can_push(self):
        wait_until(lambda: Remote.pushes, "a profile is pushed")
        assert Remote.pushes[0] == ("/push.v1.PusherService/Push", f"Bearer {TOKEN}")

    def test_10_removing_keeps_the_data_and_purging_does_not(self):
        run("dpkg", "--remove", "dwell")
        assert run("pgrep", "--uid", "dwell", check=False).stdout == ""
        assert not Path("/run/dwell").exists()
        assert not Path("/usr/bin/dwell").exists()
        assert CONFIG.exists() and (STATE / "history.dwell").exists()
        run("dpkg", "--purge", "dwell")
        assert unit()["LoadState"] == "not-found"
        assert list(Path("/etc/systemd/system").rglob("dwell*")) == []
        assert not (CONFIG.exists() or STATE.exists())

    def test_11_make_install_works_too(self):
        run("userdel", "member")
        run("userdel", "dwell")
        shutil.rmtree(CONFIG.parent)
        run("tar", "-C", "/", "--no-overwrite-dir", "-xf", KIT / "local.tar")
        run("systemd-sysusers", "/usr/local/lib/sysusers.d/dwell.conf")
        systemctl("enable", "--now", "/usr/local/lib/systemd/system/dwell.service")
        self.assert_running()
        assert await_chain("comm=deleted", "vfs_read_[k]").through("_start", "main")

    def test_12_a_wrong_setting_is_named_and_not_retried(self):
        CONFIG.write_text("frequenzy = 19\n")
        assert run("systemctl", "restart", "dwell", check=False).returncode != 0
        assert unit()["ActiveState"] == "failed"
        wait_until(lambda: 'dwell.conf:1: there is no setting "frequenzy"' in journal(),
                   "the journal has the reason")

    def test_13_narrower_capabilities_work_or_the_missing_one_is_named(self):
        Path("/proc/sys/kernel/perf_event_paranoid").write_text("2")
        narrow = "+bpf,+perfmon,+checkpoint_restore,+sys_ptrace,+dac_read_search,+syslog"
        done = run(*as_user(OWNER), f"--inh-caps={narrow}", f"--ambient-caps={narrow}",
                   "/usr/local/bin/dwell", "doctor", check=False)
        assert re.search("dwell works here|libbpf .* without CAP_SYS_ADMIN", done.stdout)
