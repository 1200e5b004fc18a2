"""Collects each TEST(name) of a test_*.c, and runs it in a process of its own."""
import re

import pytest

from plugins.markers import add_commented_markers
from support.common import BUILD, ROOT, run


class CTest(pytest.Item):
    def runtest(self):
        name = f"/{self.path.relative_to(ROOT / 'tests').with_suffix('')}/{self.name}"
        done = run(BUILD / "tests/unit", "--tap", "-p", name, cwd=ROOT, check=False)
        if done.returncode or f"\nok 1 {name}\n" not in done.stdout:
            pytest.fail(f"build/tests/unit -p {name} exited with {done.returncode}, and did not "
                        f"pass:\n{done.stdout}{done.stderr}", pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


class CFile(pytest.File):
    def collect(self):
        text = self.path.read_text()
        add_commented_markers(self, text)
        for name in re.findall(r"^TEST\((\w+)\)", text, re.MULTILINE):
            yield CTest.from_parent(self, name=name)


def pytest_collect_file(file_path, parent):
    return CFile.from_parent(parent, path=file_path) if file_path.match("test_*.c") else None
