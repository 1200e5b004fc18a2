"""Gives the markers of pytest.ini their meaning: which tests run, and on what machine."""
import json
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from support.common import OUT, ROOT

MAIN_KERNEL = "6.12"


class Guest(NamedTuple):
    kernel: str = MAIN_KERNEL
    cpus: int = 2
    instruction_ns: int | None = 4  # None is the real clock.
    systemd: bool = False

    def options(self):
        return ["-k", self.kernel, "-c", str(self.cpus), *["-s"] * self.systemd,
                *(["-n", str(self.instruction_ns)] if self.instruction_ns else [])]

    def name(self):
        clock = f"{self.instruction_ns}ns" if self.instruction_ns else "real"
        return f"linux{self.kernel}-{self.cpus}cpu-{clock}" + "-systemd" * self.systemd


def argument_of(item, marker, default):
    return next((mark.args[0] for mark in item.iter_markers(marker) if mark.args), default)


def kernel_of(item):
    return item.callspec.params["kernel"] if item.get_closest_marker("each_kernel") else MAIN_KERNEL


def guest_of(item):
    """None for a native test."""
    if not item.get_closest_marker("guest"):
        return None
    usual = Guest()
    return Guest(kernel_of(item), argument_of(item, "cpus", usual.cpus),
                 None if item.get_closest_marker("real_clock") else
                 argument_of(item, "instruction_clock", usual.instruction_ns),
                 bool(item.get_closest_marker("systemd")))


def files_of(item, marker):
    """What it `saves` or `reads`. A name can hold {kernel}."""
    return {OUT / name.format(kernel=kernel_of(item))
            for mark in item.iter_markers(marker) for name in mark.args}


def add_commented_markers(node, text):
    """In a file of C or JavaScript, a line such as `// pytest: reads kiosk.dwell` gives all its
    tests a marker."""
    for name, *arguments in map(str.split, re.findall(r"^// pytest: (.*)", text, re.MULTILINE)):
        node.add_marker(getattr(pytest.mark, name).with_args(*arguments))


def pytest_addoption(parser):
    parser.addoption("--kernels", default=f"6.1,{MAIN_KERNEL},latest",
                     help="for the tests marked each_kernel (default %(default)s)")
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


@pytest.fixture(scope="class")
def kernel(request):
    return getattr(request, "param", MAIN_KERNEL)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("each_kernel"):
        if "kernel" not in metafunc.fixturenames:
            metafunc.fixturenames.append("kernel")
        metafunc.parametrize("kernel", metafunc.config.option.kernels.split(","), indirect=True,
                             scope="class")


def pytest_itemcollected(item):
    if not item.get_closest_marker("guest"):
        item.add_marker("native")
    elif not item.get_closest_marker("real_clock"):
        item.add_marker("instruction_clock")


def savers_of(session, files):
    for path in sorted((ROOT / "tests").rglob("test_*.py")) if files else ():
        module = pytest.Module.from_parent(session, path=path)
        yield from (item for item in session.genitems(module) if files_of(item, "saves") & files)


def missing_files(items):
    read, saved = ({file for item in items for file in files_of(item, marker)}
                   for marker in ("reads", "saves"))
    return {file for file in read - saved if not file.exists()}


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(session, config, items):
    yield  # -k and -m choose first.
    if config.option.batch:
        by_id = {item.nodeid: item for item in items}
        items[:] = [by_id[name] for name in json.loads(Path(config.option.batch).read_text())]
        return
    if not config.option.long and not all("::" in name for name in config.args):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    items[:0] = savers_of(session, missing_files(items))
