"""The image under Debian's Docker, on both versions of cgroups."""
import json
import subprocess
from pathlib import Path

import pytest

from support.common import read_until, run, wait_until
from support.containers import (APP_IMAGE, APP_LIBRARY, FOLDERS, IMAGE, IMAGE_FILE, RIGHTS,
                                ContainerTest)
from support.live import keep_kernel_symbols

pytestmark = pytest.mark.long
CONTROLLERS = ("pids", "cpu,cpuacct", "devices", "freezer", "blkio")


class DockerTest(ContainerTest):
    settings = {}

    @classmethod
    def setup_class(cls):
        cls.mount_memory("/var/lib/docker", "/etc/docker")
        Path("/etc/docker/daemon.json").write_text(json.dumps(
            {"bridge": "none", "iptables": False, "ip-forward": False, **cls.settings}))
        engine = cls.start("dockerd", stderr=subprocess.DEVNULL)
        cls.add_class_cleanup(engine.wait)
        cls.add_class_cleanup(engine.terminate)
        wait_until(lambda: not run("docker", "info", check=False).returncode, "Docker runs", 300)
        for path in (IMAGE_FILE, cls.build_app()):
            run("docker", "load", "-i", path)

    def inside(self, *arguments):
        return run("docker", "exec", "agent", "dwell", *arguments, check=False)

    def test_it_names_another_container(self):
        container = run("docker", "run", "--detach", "--name=till", "--network=none", APP_IMAGE,
                        APP_LIBRARY).stdout.strip()
        self.add_cleanup(run, "docker", "rm", "--force", "till", "agent")
        agent = self.start("docker", "run", "--name=agent", "--network=none", "--userns=host",
                           *RIGHTS, *FOLDERS, IMAGE, "serve")
        assert "warning" not in read_until(agent.stderr, "try `dwell rank`")
        labels = self.await_labels('{container_name="till"}')
        assert [labels[name] for name in ("host", "container", "image", "cgroup")] == [
            ["guest"], [container], [APP_IMAGE], [f"/docker/{container}"]]
        self.assert_doctor_is_content()


class TestRemappedUsers(DockerTest):
    settings = {"userns-remap": "daemon"}

    @classmethod
    def setup_class(cls):
        # A user namespace gets a /proc only if nothing is mounted over a part of the host's.
        run("umount", "/proc/kallsyms")
        cls.add_class_cleanup(keep_kernel_symbols)
        for name in ("subuid", "subgid"):
            Path("/etc", name).write_text("daemon:200000:65536\n")
        super().setup_class()


# A guest with one CPU is this test's alone, so no controller is in use yet.
@pytest.mark.cpus(1)
class TestCgroupV1(DockerTest):
    @classmethod
    def setup_class(cls):
        run("umount", "/sys/fs/cgroup")
        cls.add_class_cleanup(run, "mount", "-t", "cgroup2", "none", "/sys/fs/cgroup")
        cls.mount_memory("/sys/fs/cgroup")
        for name in CONTROLLERS:
            Path("/sys/fs/cgroup", name).mkdir()
            run("mount", "-t", "cgroup", "-o", name, "none", f"/sys/fs/cgroup/{name}")
        super().setup_class()
