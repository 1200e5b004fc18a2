"""The image under Podman, with the DaemonSet's rights."""
import json
import os
import pwd

from support.common import read_until, run
from support.containers import (APP_IMAGE, APP_LIBRARY, FOLDERS, IMAGE, IMAGE_FILE, RIGHTS,
                                ContainerTest)

PODMAN = ("podman", "--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none",
          "--storage-driver=overlay")
RUN = (*PODMAN, "run", "--network=none", "--pull=never", "--ulimit=host")


class TestImage(ContainerTest):
    @classmethod
    def setup_class(cls):
        cls.mount_memory("/var/lib/containers")
        for path in (IMAGE_FILE, cls.build_app()):
            run(*PODMAN, "load", "-i", path)
        cls.add_class_cleanup(run, *PODMAN, "rm", "--force", "--all", "--time=0")

    def inside(self, *arguments):
        return run(*PODMAN, "exec", "agent", "dwell", *arguments, check=False)

    def test_it_knows_the_hosts_name_users_and_containers(self):
        run(*RUN, "--detach", "--name=till", "--user=1", APP_IMAGE, APP_LIBRARY)
        agent = self.start(*RUN, "--name=agent", *RIGHTS, *FOLDERS, IMAGE, "serve")
        assert "warning" not in read_until(agent.stderr, "try `dwell rank`")
        labels = self.await_labels('{container_name="till",comm="main"}')
        assert [labels[name] for name in ("host", "user", "image")] == [
            [os.uname().nodename], [pwd.getpwuid(1).pw_name], [APP_IMAGE]]
        assert labels["cgroup"][0].startswith("/libpod_parent/libpod-")

    def test_doctor_names_what_is_missing(self):
        done = run(*RUN, "--rm", *FOLDERS, IMAGE, "doctor", "--json", check=False)
        said = {check["name"]: check["detail"] for check in json.loads(done.stdout)["checks"]}
        assert "hostPID: true" in said["host"] and "CAP_SYS_ADMIN" in said["privileges"]
