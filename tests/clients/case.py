"""What the tests of the larger clients share."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cases import FFT, SourceTest
from support.common import CACHE, DWELL, ROOT, read_until

HERE = Path(__file__).parent
PROGRAMS = CACHE / "clients/bin"


def manuals(language):
    """The manual's one block in that language."""
    block, = re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs/source.md").read_text())
    return block


@pytest.mark.long
class ClientTest(SourceTest):
    def setup_method(self):
        self.root, self.home = self.checkout(), self.scratch()
        self.env = {"HOME": str(self.home), "LANG": "C.UTF-8",
                    "PATH": f"{DWELL.parent}:{os.environ['PATH']}:{PROGRAMS}"}
        shutil.copy(FFT, self.root / "app.dwell")

    def serve(self, *command, ready):
        """Returns the URL that it prints. Its later output is little, and goes unread."""
        server = subprocess.Popen(list(map(str, command)), env=self.env, text=True,
                                  stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT)
        self.add_cleanup(server.communicate, timeout=60)
        self.add_cleanup(server.terminate)
        return re.findall(r"http://127\.0\.0\.1:\d+", read_until(server.stdout, ready))[-1]
