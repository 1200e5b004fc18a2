"""The DaemonSet's pod under a real kubelet and containerd. There is no API server, so the pods are
given to the kubelet as files."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.common import CACHE, OUT, run, wait_until
from support.containers import APP_IMAGE, APP_LIBRARY, IMAGE_FILE, POD, ContainerTest

pytestmark = pytest.mark.long
KUBELET = CACHE / "fleet/bin/kubelet"
CTR = ("ctr", "--namespace", "k8s.io")
# A kubelet adds its node's name to a pod from a file. So these are named as a Deployment's are.
NODE, REVISIONS = "x2lqz", ("shop-7c5ddbdf54", "shop-5d9c8b6f4")
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
cni = {bin_dir = "/usr/lib/cni", conf_dir = "%s"}
"""
NETWORK = {"cniVersion": "0.4.0", "name": "pods", "plugins": [
    {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}]}


class TestDaemonSet(ContainerTest):
    @classmethod
    def start_logged(cls, *command):
        with open(OUT / f"{Path(command[0]).name}.log", "w") as log:
            cls.start(*command, stdout=log, stderr=subprocess.STDOUT)

    @classmethod
    def start_containerd(cls):
        folder = cls.scratch()
        (folder / "pods.conflist").write_text(json.dumps(NETWORK))
        (folder / "config.toml").write_text(CONTAINERD % folder)
        cls.start_logged("containerd", "--config", folder / "config.toml")
        wait_until(lambda: not run(*CTR, "version", check=False).returncode, "containerd runs", 300)
        (folder / "pause.c").write_text("int pause(void); int main(void) { return pause(); }")
        run("cc", "-o", folder / "pause", folder / "pause.c")
        for path in (IMAGE_FILE, cls.build_app(),
                     cls.build_image("localhost/pause:1", folder / "pause")):
            run(*CTR, "images", "import", path)

    @classmethod
    def setup_class(cls):
        cls.mount_memory("/var/lib/containerd", "/var/lib/kubelet", "/var/lib/dwell")
        run("mount", "--make-rshared", "/")
        run("ip", "address", "add", "10.77.0.1/32", "dev", "lo")
        cls.start_containerd()
        cls.pods, config = cls.scratch(), cls.scratch() / "kubelet.json"
        config.write_text(json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "staticPodPath": str(cls.pods), "enableServer": False, "healthzPort": 0,
            "authentication": {"webhook": {"enabled": False}}, "resolvConf": "",
            "authorization": {"mode": "AlwaysAllow"}, "makeIPTablesUtilChains": False,
            "localStorageCapacityIsolation": False, "imageGCHighThresholdPercent": 100}))
        cls.start_logged(KUBELET, "--config", config, "--hostname-override", NODE,
                         "--node-ip", "10.77.0.1")

    def put_pod(self, name, namespace, spec):
        path = self.scratch() / f"{namespace}.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": spec,
                                    "metadata": {"name": name, "namespace": namespace}}))
        shutil.move(path, self.pods / path.name)

    def inside(self, *arguments):
        listed = run(*CTR, "containers", "list", "--quiet",
                     'labels."io.kubernetes.container.name"==dwell').stdout.split()
        return run(*CTR, "tasks", "exec", "--exec-id", "asking", *listed[:1] or ["none"], "dwell",
                   *arguments, check=False)

    def test_it_follows_a_deployment_across_a_redeploy(self):
        self.put_pod("dwell", "dwell", POD)
        for revision in REVISIONS:
            self.put_pod(revision, "billing", {"terminationGracePeriodSeconds": 1, "containers": [
                {"name": "app", "image": APP_IMAGE, "args": [APP_LIBRARY]}]})
            self.await_labels(f'{{pod="{revision}-{NODE}"}}')
        labels = self.await_labels('{workload="shop",container_name="app"}')
        assert sorted(labels["pod"]) == sorted(f"{revision}-{NODE}" for revision in REVISIONS)
        assert [labels[name] for name in ("host", "namespace", "service_name", "image")] == [
            ["guest"], ["billing"], ["app"], [APP_IMAGE]]
        assert self.inside("rank").returncode == 0
        self.assert_doctor_is_content()
