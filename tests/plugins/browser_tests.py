"""Collects each test("name", ...) of a test_*.js. A file's tests share a Node and its browser."""
import json
import os
import re
import subprocess

import pytest

from plugins.markers import add_commented_markers
from support.common import BUILD, OUT, ROOT


class BrowserTest(pytest.Item):
    def runtest(self):
        self.parent.ask(self.name)

    def reportinfo(self):
        return self.path, None, self.name


class BrowserFile(pytest.File):
    def collect(self):
        text = self.path.read_text()
        add_commented_markers(self, text)
        names = re.findall(r'^test\("([^"\\]*)", ', text, re.MULTILINE)
        assert len(names) == len(re.findall(r"(?<![.\w])test\(", text)), "a name must be a literal"
        return [BrowserTest.from_parent(self, name=name) for name in names]

    def setup(self):
        answers, their_end = os.pipe()
        self.node = subprocess.Popen(
            ["node", ROOT / "tests/daemon/web/run.js", self.path, str(their_end)], text=True,
            stdin=subprocess.PIPE, pass_fds=[their_end],
            env={**os.environ, "BUILD": str(BUILD), "OUT": str(OUT)})
        os.close(their_end)
        self.answers = open(answers)

    def check_answer(self):
        if errors := json.loads(self.answers.readline() or '["Node ended without an answer"]'):
            pytest.fail("\n".join(errors), pytrace=False)

    def ask(self, name):
        print(name, file=self.node.stdin, flush=True)
        self.check_answer()

    def teardown(self):
        """The browser and the servers must stop cleanly."""
        with self.node, self.answers:
            self.node.stdin.close()
            self.check_answer()


def pytest_collect_file(file_path, parent):
    return BrowserFile.from_parent(parent, path=file_path) if file_path.match("test_*.js") else None
