"""A real container under Podman and runc, and cgroups that are made by hand."""
import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import quote

from support.common import dwell, report, run, wait_until
from support.split_library import NAMED, SPLIT, SplitTest, build_id_path, install, unnamed

IMAGE = "localhost/shop:1.2"
CGROUPS = Path("/sys/fs/cgroup")
POD_UID = "0b7c1e52-93a4-4c6e-8d21-5f3a9be07c44"


def podman(*arguments):
    return run("podman", "--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none",
               "--storage-driver=overlay", *arguments).stdout.strip()


class TestContainers(SplitTest):
    @classmethod
    def import_image(cls):
        root = cls.scratch() / "root"
        for library in re.findall(r"/\S+", run("ldd", SPLIT / "main").stdout):
            install(library, root / library[1:])
        install(shutil.which("busybox"), root / "bin/busybox")
        install(SPLIT / "main", root / "app/main")
        install(SPLIT / "plain/lib.so", root / "app/lib.so")
        run("tar", "-C", root, "-cf", root.with_name("image.tar"), ".")
        podman("import", root.with_name("image.tar"), IMAGE)

    @classmethod
    def setup_class(cls):
        # The guest's root is an overlay itself, on which Podman cannot put its own.
        Path("/var/lib/containers").mkdir(exist_ok=True)
        run("mount", "-t", "tmpfs", "none", "/var/lib/containers")
        cls.add_class_cleanup(run, "umount", "--lazy", "/var/lib/containers")
        cls.import_image()
        cls.daemon = cls.serve()

    def labels(self, *selection):
        return report("labels", self.daemon.url, "--since", "10m", *selection)["labels"]

    def start_in_cgroup(self, path):
        (CGROUPS / path).mkdir(parents=True)
        return self.start_ready("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"',
                                CGROUPS / path, SPLIT / "main", SPLIT / "plain/full.so")

    def write_bundle(self, container):
        bundle = Path("/run/containerd/io.containerd.runtime.v2.task/k8s.io", container)
        bundle.mkdir(parents=True)
        (bundle / "config.json").write_text(json.dumps({"annotations": {
            "io.kubernetes.cri.container-name": "api",
            "io.kubernetes.cri.image-name": "example.test/api:7",
            "io.kubernetes.cri.sandbox-name": "api-5d9c",
            "io.kubernetes.cri.sandbox-namespace": "billing"}}))

    def test_a_container_has_labels_and_names_that_outlast_it(self):
        container = podman("run", "--detach", "--name=till", "--network=none", "--pull=never",
                           "--ulimit=host", IMAGE, "/bin/busybox", "env", "/app/main",
                           "/app/lib.so")
        try:
            self.await_chain(self.daemon, "container=till", unnamed("plain"))
            pid = self.labels("--container", "till", "--comm", "main")["pid"][0]
            install(SPLIT / "plain/lib.debug", Path(f"/proc/{pid}/root", build_id_path("plain")))
            assert not Path("/", build_id_path("plain")).exists()
            self.await_chain(self.daemon, "container=till", ("main", *NAMED))
        finally:
            podman("rm", "--force", "--time=0", container)

        for selection in (("--container", "till"), ("--container", container[:12]),
                          ("--select", '{image=~".*/shop:.*"}')):
            labels = self.labels(*selection)
            assert [
                labels[name]
                for name in ("container", "container_name", "image", "service_name")] == [[
                    container], ["till"], [IMAGE], ["till"]]
        assert re.search(r"container_name .*till", dwell("labels", self.daemon.url).stdout)
        path = self.scratch() / "wall.pb.gz"
        path.write_bytes(self.daemon.get("/debug/pprof/wall?since=10m&container=till"))
        raw = run("go", "tool", "pprof", "-raw", "-symbolize=none", path).stdout
        for label in (f"container:[{container}]", "container_name:[till]", f"image:[{IMAGE}]"):
            assert label in raw

    def test_a_rename_is_followed(self):
        def names():
            return self.daemon.api(f"labels?seconds=0.1&container={container}")["labels"]

        container = podman("run", "--detach", "--name=before", "--network=none", "--pull=never",
                           "--ulimit=host", IMAGE, "/app/main", "/app/lib.so")
        self.add_cleanup(podman, "rm", "--force", "--time=0", container)
        wait_until(lambda: names()["container_name"] == ["before"], "it has its name")
        podman("rename", container, "after")
        wait_until(lambda: names()["service_name"] == ["after"], "it has its new name")

    def test_a_pod_has_its_labels_even_if_its_state_is_written_late(self):
        container = "c1" * 32
        self.start_in_cgroup(f"kubepods.slice/kubepods-pod{POD_UID.replace('-', '_')}.slice/"
                             f"cri-containerd-{container}.scope")
        wait_until(lambda: self.labels("--container", container)["pid"], "it is seen")
        self.write_bundle(container)
        selector = '{namespace="billing",pod="api-5d9c"}'
        self.await_chain(self.daemon, "select=" + quote(selector), NAMED)
        labels = self.labels("--select", selector)
        assert ([labels[name] for name in ("container_name", "image", "pod_uid")] ==
                [["api"], ["example.test/api:7"], [POD_UID]])

    def test_a_unit_selects_its_processes(self):
        process = self.start_in_cgroup("system.slice/ledger.service/worker")
        self.await_chain(self.daemon, "unit=ledger.service", NAMED)
        labels = self.labels("--unit", "ledger.service")
        assert ((labels["pid"], labels["service_name"], labels["container"]) ==
                ([str(process.pid)], ["ledger"], []))

    def test_a_users_own_cgroup_gets_no_names_from_roots_state(self):
        container = "d2" * 32
        self.write_bundle(container)
        (CGROUPS / "delegated").mkdir()
        os.chown(CGROUPS / "delegated", 1234, 1234)
        self.start_in_cgroup(f"delegated/cri-containerd-{container}.scope")
        wait_until(lambda: self.labels("--container", container)["pid"], "it is seen")
        assert self.labels("--container", container)["container_name"] == []
