"""What the tests of dwell in a container share."""
import json
import re
from pathlib import Path

import yaml

from support.common import BUILD, ROOT, Stacks, has_chain, run, wait_until
from support.live import LiveTest
from support.split_library import NAMED, SPLIT

IMAGE_FILE = BUILD / "dwell-image.tar"
DAEMON_SET = list(yaml.safe_load_all((ROOT / "packaging/fleet/daemonset.yaml").read_text()))[1]
POD = DAEMON_SET["spec"]["template"]["spec"]
IMAGE = POD["containers"][0]["image"]
CAPABILITIES = POD["containers"][0]["securityContext"]["capabilities"]["add"]
# The same rights, for Docker and Podman.
RIGHTS = ("--pid=host", "--read-only", "--cap-drop=ALL",
          *(f"--cap-add={name}" for name in CAPABILITIES))
FOLDERS = ("--tmpfs=/run", "--tmpfs=/var/tmp", "--tmpfs=/var/lib/dwell")
APP_IMAGE, APP_LIBRARY = "localhost/shop:1.2", str(SPLIT / "plain/full.so")


class ContainerTest(LiveTest):
    """A subclass has inside(), which runs dwell with arguments in the daemon's container."""

    @classmethod
    def mount_memory(cls, *folders):
        """The guest's root is an overlay itself, on which no runtime can put its own."""
        for folder in folders:
            Path(folder).mkdir(parents=True, exist_ok=True)
            run("mount", "-t", "tmpfs", "none", folder)
            cls.add_class_cleanup(run, "umount", "--lazy", folder)

    @classmethod
    def build_image(cls, name, *files):
        path = cls.scratch() / "image.tar"
        run(ROOT / "packaging/build-image", name, path, *files)
        return path

    @classmethod
    def build_app(cls):
        return cls.build_image(APP_IMAGE, SPLIT / "main", APP_LIBRARY)

    def await_labels(self, selector):
        """Those of the app, once its stacks are whole and named."""
        def ask(*command):
            return self.inside(*command, "--since", "10m", "--select", selector).stdout

        def has_stacks():
            stacks = Stacks.parse(ask("export", "--format", "folded"))
            return any(has_chain(stack, *NAMED) for stack in stacks)

        wait_until(has_stacks, f"{selector} has its stacks", seconds=400)
        return json.loads(ask("labels", "--json"))["labels"]

    def assert_doctor_is_content(self):
        checks = json.loads(self.inside("doctor", "--json").stdout)["checks"]
        assert [check for check in checks if check["status"] != "ok"] == []
        assert re.match("guest, with cgroup", checks[1]["detail"])
