"""Bad hosts and bad starts: one clear message each."""
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

from support.common import BUILD, DWELL, ROOT, dwell, report, run, wait_until
from support.live import Daemon, LiveTest, as_user, list_bpf

BTF = "/sys/kernel/btf/vmlinux"


def after_mounting(arguments):
    """A prefix for a command that then sees this mount."""
    return ["unshare", "--mount", "sh", "-c", f'mount {arguments} && exec "$@"', "sh"]


def on_kernel(release, version):
    return ["env", f"LD_PRELOAD={BUILD}/tests/uname.so", f"FAKE_RELEASE={release}",
            f"FAKE_VERSION={version}"]


def loaded_programs():
    return [program.get("name") for program in json.loads(list_bpf("prog", "-j"))]


class TestBadHosts(LiveTest):
    def assert_all_refuse(self, prefix, *words):
        folder = self.scratch()
        program = folder / "dwell"
        run("cp", DWELL, program)
        self.assert_refused(run(*prefix, program, "serve", cwd=folder, check=False), 1, *words)
        self.assert_refused(run(*prefix, program, "record", "--", "echo", "ran", cwd=folder,
                                check=False), 125, *words)
        doctor = run(*prefix, program, "doctor", "--json", cwd=folder, check=False)
        failed = [check["detail"] for check in json.loads(doctor.stdout)["checks"]
                  if check["status"] == "failed"]
        assert (doctor.returncode, len(failed)) == (1, 1)
        assert words[0] in failed[0]
        assert os.listdir(folder) == ["dwell"]

    def test_no_privileges(self):
        self.assert_all_refuse(as_user(65534), "needs root", "sudo")

    def test_no_btf(self):
        self.assert_all_refuse(after_mounting("-t tmpfs none /sys/kernel/btf"), "no BTF",
                               "CONFIG_DEBUG_INFO_BTF")

    def test_a_kernel_without_dynamic_pointers(self):
        older = self.scratch() / "btf"
        older.write_bytes(Path(BTF).read_bytes().replace(b"_dynptr\0", b"_absent\0"))
        self.assert_all_refuse(after_mounting(f"--bind {older} {BTF}"), "too old", "6.1 or later")

    def test_a_kernel_that_is_known_to_freeze(self):
        old = on_kernel("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)")
        self.assert_all_refuse(old, "6.1.27 can freeze", "6.1.36", "--allow-unsafe-kernel")
        allowed = run(*old, DWELL, "doctor", "--allow-unsafe-kernel")
        assert "dwell works here" in allowed.stdout

    def test_a_port_in_use(self):
        with socket.create_server(("127.0.0.1", 0)) as other:
            address = f"127.0.0.1:{other.getsockname()[1]}"
            self.assert_refused(dwell("serve", "--listen", address, check=False), 1, address,
                                "in use", "--listen")

    def test_wrong_settings(self):
        config = self.scratch() / "dwell.conf"
        config.write_text("# a comment\nfrequence = 99\n")
        for arguments, words in [(("--listen", "0.0.0.0:7117"), "needs a token"),
                                 (("--listen", ":7117"), "needs a token"),
                                 (("--listen", "localhost:http"), "not an address"),
                                 (("--config", config), 'dwell.conf:2: there is no setting'),
                                 (("--accept",), "admin TOKEN"),
                                 (("--frequenc", 9), "in full"), (("extra",), "takes no")]:
            self.assert_refused(dwell("serve", *arguments, check=False), 2, words)

    def test_doctor_finds_this_host_in_order(self):
        answer = report("doctor")
        assert {check["status"] for check in answer["checks"]} == {"ok"}, answer


class TestLifetime(LiveTest):
    def test_a_killed_daemon_leaves_nothing_attached_and_its_history_whole(self):
        folder = self.scratch()
        first = self.serve("--count-syscalls", "--listen", folder / "socket", state_dir=folder)
        assert "on_sys_enter" in loaded_programs()
        self.assert_refused(dwell("serve", "--listen", 0, "--state-dir", folder, check=False), 1,
                            "another dwell")
        run("sh", "-c", "cp /bin/sleep earlier; ./earlier 0.5", cwd=folder)
        first.now()
        first.process.kill()
        wait_until(lambda: "on_switch" not in loaded_programs(), "the programs are unloaded")
        wait_until(lambda: run("pgrep", "-f", "^dwell worker", check=False).returncode,
                   "the workers are gone")

        second = self.serve("--listen", folder / "socket", state_dir=folder)
        answer = second.api("rank?comm=earlier&idle=1")
        assert answer["paths"][0]["syscall"] == "clock_nanosleep"
        assert len(answer["window"]["gaps"]) == 2
        assert (folder / "history.dwell").stat().st_mode & 0o077 == 0

        waiting = self.start("curl", "-s", f"{second.url}/api/v1/syscalls?seconds=3000")
        wait_until(lambda: second.api("status")["features"]["syscall_counts"] == "on", "it waits")
        second.process.terminate()
        assert second.process.wait(60) == 0
        assert "the daemon is stopping" in waiting.communicate()[0]
        assert not (folder / "socket").exists()

    def test_make_run_starts_the_daemon_on_its_default_addresses(self):
        make = self.start("make", "-s", "run", f"BUILD={os.path.relpath(BUILD, ROOT)}", cwd=ROOT,
                          stdout=subprocess.DEVNULL, start_new_session=True)
        assert Daemon(make).urls == ["http://127.0.0.1:7117", "unix:/run/dwell/dwell.sock"]
        assert "python3" in report("labels")["labels"]["comm"]
        os.killpg(make.pid, signal.SIGINT)
        make.wait(60)
        self.assert_refused(dwell("rank", check=False), 1, "no daemon answers", "dwell serve")
