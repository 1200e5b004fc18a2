"""Files, code and identities that change under a running daemon."""
import os
import shutil
import socket
import struct
import time
from pathlib import Path

from support.common import DWELL, MS, folded, read_until, report, run
from support.extents import locations
from support.stacks import FEW_WAITS, StackTest, native

WORK_MS = 300
OLD, NEW, CHANGES = native("old"), native("new"), native("changes")


def unpack_modules(folder, *names):
    with open(os.environ["GUEST_INITRD"]) as initrd:
        run("cpio", "-id", "mod/*", stdin=initrd, cwd=folder)
    return [path for name in names for path in folder.glob("mod/*")
            if f"\0name={name}\0".encode() in path.read_bytes()]


def list_sockets(seconds):
    """Asks for the TCP sockets in a state that none is in. inet_diag does the searching."""
    by_family, dump, closing = 20, 0x301, 1 << 11
    request = struct.pack("IHH8xBBxxI48x", 72, by_family, dump, socket.AF_INET, socket.IPPROTO_TCP,
                          closing)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 4) as diag:
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            diag.send(request)
            diag.recv(65536)


class TestChanges(StackTest):
    @classmethod
    def setup_class(cls):
        # The daemon learns of earlier processes from /proc, and of later ones from perf.
        cls.earlier = cls.start_lost_files()
        cls.leaderless = cls.start_ready(CHANGES, "end-leader")
        cls.moved = [cls.start_work("env", f"LD_PRELOAD={native(f'move-{way}.so')}", OLD)
                     for way in ("mmap", "mremap")]
        cls.daemon = cls.serve(*FEW_WAITS)

    @classmethod
    def start_work(cls, *command, **options):
        return cls.start_ready(*command, WORK_MS, "wait", **options)

    @classmethod
    def start_replaced(cls):
        path = cls.scratch() / "a name with spaces"
        old = cls.start_work(shutil.copy(OLD, path))
        os.rename(shutil.copy(NEW, path.parent), path)
        return old, cls.start_work(path)

    @classmethod
    def start_unlinked(cls, build):
        return cls.start_ready(CHANGES, "unlink-plugin", shutil.copy(f"{build}.so", cls.scratch()))

    @classmethod
    def start_in_memory(cls, build):
        with open(os.memfd_create("work"), "wb") as file:
            file.write(build.read_bytes())
            file.flush()
            return cls.start_work(f"/proc/self/fd/{file.fileno()}", pass_fds=[file.fileno()])

    @classmethod
    def start_in_own_mounts(cls, build):
        """At one path, and as the first file of a new tmpfs."""
        script = f'mount -t tmpfs none /mnt && cp {build} /mnt/work && exec /mnt/work "$@"'
        return cls.start_work("unshare", "--mount", "sh", "-c", script, "sh")

    @classmethod
    def start_lost_files(cls):
        """For each way to lose a file, a process of the old build and one of the new."""
        ways = (cls.start_unlinked, cls.start_in_memory, cls.start_in_own_mounts)
        return {"replaced": cls.start_replaced(),
                **{way.__name__: (way(OLD), way(NEW)) for way in ways}}

    def let_work(self, *processes):
        for process in processes:
            self.go(process)
            read_until(process.stdout, "ready")
        self.daemon.now()

    def cpu_of(self, process):
        return self.daemon.folded(f"since=5m&metric=cpu&pid={process.pid}")

    def finish(self, *command):
        process = self.start(*command)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0
        self.daemon.now()
        return process, output

    def assert_each_has_its_own_file(self, pairs):
        assert len({os.stat(f"/proc/{process.pid}/exe").st_ino
                    for process in pairs["start_in_own_mounts"]}) == 1
        self.let_work(*sum(pairs.values(), ()))
        for way, pair in pairs.items():
            for process, name in zip(pair, ("old_work", "new_work")):
                self.assert_only_work(self.cpu_of(process), name, WORK_MS)
        pprof = self.daemon.get("/debug/pprof/profile?since=5m")
        paths = {place.path for place in locations(pprof)}
        assert "a name with spaces" in {Path(path).name for path in paths}
        assert [path for path in paths if "(deleted)" in path] == []

    def test_files_that_were_lost_before_the_daemon_started(self):
        self.assert_each_has_its_own_file(self.earlier)

    def test_files_that_are_lost_while_it_runs(self):
        self.assert_each_has_its_own_file(self.start_lost_files())

    def test_code_that_moved_to_anonymous_memory_before_the_daemon_started(self):
        self.let_work(*self.moved)
        for process in self.moved:
            self.assert_only_work(self.cpu_of(process), "old_work", WORK_MS)

    def test_plugins_that_take_turns_at_one_address(self):
        process, output = self.finish(CHANGES, "swap-plugins", f"{OLD}.so", f"{NEW}.so")
        assert len(set(output.split())) == 1
        for name in ("old_work", "new_work"):
            self.assert_sampled(self.cpu_of(process).through("main", name), WORK_MS * MS, name)

    def test_kernel_code_that_is_loaded_later_has_its_own_name(self):
        process = self.start_ready(CHANGES, "load-filter")
        self.daemon.now()
        running = self.cpu_of(process).through("run_filter")
        self.assert_share(running.through("bpf_prog_late_filter_[k]"), running, 0.5)

    def test_a_module_that_is_loaded_later_has_its_own_names(self):
        modules = unpack_modules(self.scratch(), "inet_diag", "tcp_diag")
        run("rmmod", "tcp_diag", check=False)  # The tests of access may have done so.
        run("rmmod", "inet_diag")
        since = self.daemon.now()
        for module in modules:
            run("insmod", module)
        list_sockets(0.5)
        query = f"metric=cpu&pid={os.getpid()}&since={since}&until={self.daemon.now()}"
        dumping = self.daemon.folded(query).through("netlink_dump_[k]")
        self.assert_share(dumping.through("inet_diag_dump_icsk_[k]"), dumping, 0.5)
        assert dumping.through("[kernel]_[k]") == {}
        rows = self.daemon.api("top?limit=1000&" + query)["functions"]
        assert (("inet_diag_dump_icsk", "[inet_diag]") in
                [(row["function"], row["module"]) for row in rows])

    def test_exec_divides_a_process_between_two_programs(self):
        for way in ("exec", "exec-in-thread"):
            stacks = self.cpu_of(self.finish(CHANGES, way, NEW, WORK_MS)[0])
            for program, function in [("changes", "launch"), ("new", "new_work")]:
                assert {stack[0] for stack in stacks.through(function, "burn")} == {program}, (
                    stacks.most_common(3))
                self.assert_sampled(stacks.through(function, "burn"), WORK_MS * MS, function)

    def test_threads_keep_their_names_after_their_leader_has_gone(self):
        for process in (self.leaderless, self.start_ready(CHANGES, "end-leader")):
            self.let_work(process)
            self.assert_sampled(self.cpu_of(process).through("start_thread", "outlive_leader"),
                                WORK_MS * MS)


class TestPidNamespaces(StackTest):
    """dwell runs in a pid namespace, as in kind or WSL2."""
    PID, TURNS, TURN_MS = 5000, 3, 100

    @classmethod
    def setup_class(cls):
        cls.path = cls.scratch() / "x.dwell"
        deeper = shutil.copy(OLD, cls.path.parent / "deeper")
        cls.groups = {name: Path("/sys/fs/cgroup", f"turn-{name}") for name in ("old", "new")}
        script = f"unshare --pid --fork {deeper} {WORK_MS}\n"
        for name, group in cls.groups.items():
            group.mkdir()
            cls.add_class_cleanup(group.rmdir)
        for name, group in [*cls.groups.items()] * cls.TURNS:
            script += (f"echo $$ >{group}/cgroup.procs\n"
                       f"echo {cls.PID - 1} >/proc/sys/kernel/ns_last_pid\n"
                       f"{native(name)} {cls.TURN_MS}\n")
        run("unshare", "--pid", "--fork", "--mount-proc", DWELL, "record", "-F", cls.frequency,
            "-o", cls.path, "--", "sh", "-ec", script + "exit")
        cls.threads = report("threads", cls.path)["threads"]

    def test_nothing_passes_between_the_lives_of_a_pid(self):
        assert ([thread["comm"] for thread in self.threads if thread["pid"] == self.PID] ==
                ["old", "new"] * self.TURNS)
        for name, group in self.groups.items():
            labels = {"comm": name, "exe": native(name), "cgroup": f"/{group.name}"}
            for label, value in labels.items():
                stacks = folded(self.path, "--metric", "cpu", "--select", f'{{{label}="{value}"}}')
                self.assert_only_work(stacks, f"{name}_work", self.TURNS * self.TURN_MS)

    def test_a_process_one_level_deeper_has_the_pid_that_dwell_sees(self):
        pids = {thread["comm"]: thread["pid"] for thread in self.threads}
        assert pids["unshare"] < pids["deeper"] < 50, pids
        stacks = folded(self.path, "--metric", "cpu", "--pid", pids["deeper"])
        self.assert_only_work(stacks, "old_work", WORK_MS)
